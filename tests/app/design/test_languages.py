import re

import pytest

from mos_app.design.languages import shipped, still_english
from mos_app.design.listener_text import WORDS
from mos_app.methods import all_methods
from support.commands import Server
from support.studies import edit, make_study

LANGUAGES = ("de", "fr", "es", "pt", "zh", "ja", "ko")


def left_in_english(running):
    return still_english(running.stored.settings, running.stored.design)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_language_has_every_word_instruction_and_label(language):
    table = shipped(language)
    assert list(table["words"]) == list(WORDS)
    for name, text in table["words"].items():
        assert set(re.findall("{.*?}", text)) == set(re.findall("{.*?}", WORDS[name]))
    for method in all_methods().values():
        assert table["instructions"][method.name]
        for scales, questions in {method.name: method.questions, **method.other_labels}.items():
            for name, question in questions.items():
                assert len(set(table["questions"][scales][name]["labels"])) == len(question.labels)


def test_pages_and_scales_follow_the_language_and_own_wording_wins(run):
    running = run(
        language="de-CH",
        method="ab",
        ties=False,
        questions={"preference": {"text": "Welche?"}},
        words={"start": "Los"},
    )
    listener = running.listener()
    assert all(text in listener.responses[0].text for text in ("Hörtest", "Sie hören", ">Los<"))
    question = listener.step()["questions"][0]
    assert (question["text"], question["labels"]) == ("Welche?", ["A ist besser", "B ist besser"])
    assert left_in_english(running) == []


def test_questions_follow_a_new_language_only_until_the_first_rating(run):
    folder = run().folder
    edit(folder, language="fr")
    run(folder).listener().take(1)
    edit(folder, language="es")
    step = run(folder).listener().step()
    assert (step["heading"], step["questions"][0]["labels"][0]) == ("1 de 9", "Mauvaise")


@pytest.mark.slow
def test_start_up_lists_what_is_still_english(run, tmp_path):
    left = left_in_english(run(language="fi", words={"start": "Aloita"}))
    assert {"consent", "instructions", "questions.quality.labels", "words.play"} <= set(left)
    assert "words.start" not in left
    with Server(make_study(tmp_path, items=1, language="ja", checks={"volume": True})) as server:
        assert "Still in English, until study.toml sets them: prompts (" in server.banner
