"""Results of a study or a file, without the time that writing a report takes."""

from mos_app import Study
from mos_app.results.load import load_file
from mos_app.results.sections import analyse_ratings


def results_of(source, options, objective=True):
    if source.is_dir():
        return Study.open(source).results(options, objective=objective)
    return analyse_ratings(load_file(source, options), options)
