"""Reading a study's ratings."""

import pandas as pd
import sqlalchemy as sa

from mos_app.store import collected
from mos_app.store.long_results import read_by_columns
from support.studies import Running, make_study


def test_ratings_are_the_same_whether_or_not_all_stimuli_are_read(tmp_path, monkeypatch):
    running = Running(make_study(tmp_path, seconds=0.2))
    listener = running.listener()
    for score in (1, 2, 3, 4, 5):
        listener.listen(step := listener.step())
        listener.send(step, [score])
    whole = running.ratings
    monkeypatch.setattr(collected, "MOST_LISTED", 1)
    assert list(whole["score"]) == [1, 2, 3, 4, 5]
    pd.testing.assert_frame_equal(running.ratings, whole)


def test_a_result_read_by_columns_has_the_cells_of_its_rows(database):
    texts = ['a "b", [c]', "null", "", "12", "\\u0041\\", "한\n\t😀", None]
    rows = [
        {"who": n % 3, "key": n, "whole": (-1) ** n * (2**31 - 1), "gaps": n or None, "text": text}
        for n, text in enumerate(texts)
    ]
    columns = [sa.Column(name, sa.Integer) for name in ("who", "key", "whole", "gaps", "unset")]
    table = sa.Table("cells", sa.MetaData(), *columns, sa.Column("text", sa.Text))
    url = database.replace("postgresql:", "postgresql+psycopg:") if database else "sqlite://"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        table.create(connection)
        empty = read_by_columns(connection, table.select())
        connection.execute(table.insert(), rows)
        found = read_by_columns(connection, table.select()).sort_values("key", ignore_index=True)
    assert empty.empty
    assert list(empty) == list(found) == table.c.keys()
    assert list(found.pop("unset")) == [None] * len(rows)
    pd.testing.assert_frame_equal(found, pd.DataFrame(rows))
