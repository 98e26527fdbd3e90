"""Files that R writes, read back and compared with the values that R was given."""

import gzip

import numpy as np
import pytest

import rbridge_metrics as rm
from rbridge_metrics import InputError
from tests.support.files import WANTED, read_table, values
from tests.support.private import ReadOptions, _r, files, read_matrix

LABELS = ["sí", "NA", None, 'a "b", c; d', "None", "01"]
SCORES = [0.25, 1e-10, 123456.789, None, -1.234, 1e5]
FRAME = """
    d <- data.frame(truth = labels, score = scores, row.names = letters[1:6])
    d$truth[3] <- NA
    d$flag <- c(TRUE, FALSE, NA, TRUE, TRUE, FALSE)
"""
WRITERS = [
    "write.csv(d, path, fileEncoding = 'UTF-8')",
    "write.csv(d, path, fileEncoding = 'UTF-8', row.names = FALSE)",
    "write.csv(d, path, fileEncoding = 'UTF-8', na = '', eol = '\\r\\n')",
    "write.csv(d, path, fileEncoding = 'CP1252')",
    "write.csv(d, gzfile(path, encoding = 'UTF-8'))",
    "write.csv2(d, path, fileEncoding = 'UTF-8')",
    "write.csv2(d, path, fileEncoding = 'UTF-8', row.names = FALSE)",
    "write.table(d, path, fileEncoding = 'UTF-8')",
    "write.table(d, path, fileEncoding = 'UTF-8', row.names = FALSE)",
    "write.table(d, path, fileEncoding = 'UTF-8', dec = ',')",
    "write.table(d, path, fileEncoding = 'UTF-8', sep = ',')",
    "write.table(d, path, fileEncoding = 'UTF-8', sep = '\\t')",
    "write.table(d, path, fileEncoding = 'UTF-8', sep = '\\t', col.names = NA)",
    "saveRDS(d, path)",
    "saveRDS(d, path, compress = FALSE)",
    "saveRDS(d, path, compress = 'bzip2')",
    "saveRDS(d, path, compress = 'xz')",
    "saveRDS(d, path, version = 2)",
    "saveRDS(d, path, ascii = TRUE)",
    "saveRDS(tibble::as_tibble(d), path)",
    "saveRDS(data.table::as.data.table(d), path)",
    "d$truth <- iconv(d$truth, 'UTF-8', 'latin1'); saveRDS(d, path)",
    "d$truth <- factor(d$truth, exclude = NULL); saveRDS(d, path)",
    "save(d, file = path)",
    "f <- function(x) x; environment(f) <- globalenv(); save(f, d, scores, file = path)",
]


@pytest.fixture
def write(tmp_path):
    def run(code, **variables):
        path = tmp_path / "from-r"
        _r.run(f"{code}\nNULL", {"path": str(path), **variables})
        return path

    return run


@pytest.mark.parametrize("writer", WRITERS)
def test_each_writer(write, writer):
    labels, scores = np.array(list(map(str, LABELS))), np.array(SCORES, float)
    path = write(FRAME + writer, labels=labels, scores=scores)
    read = values(read_table(path, WANTED | {"flag": "label"}))
    assert (read["truth"], read["score"]) == (LABELS, SCORES)
    flags = [str(flag).upper() for flag in read["flag"]]
    assert flags == ["TRUE", "FALSE", "NONE", "TRUE", "TRUE", "FALSE"]


@pytest.mark.parametrize(
    "call",
    [
        "write.csv(mtcars, path)",
        "write.table(mtcars, path)",
        "write.table(mtcars, path, sep = '\\t', quote = FALSE)",
        "write.table(transform(mtcars, cyl = NA), path, na = '')",
        "saveRDS(mtcars, path)",
    ],
)
def test_row_names(write, call):
    table = read_table(write(call), {"rownames": "label", "wt": "number"})
    expected = _r.run("list(rownames = rownames(mtcars), wt = mtcars$wt)")
    assert values(table) == {name: list(column) for name, column in expected.items()}


def test_rds_keeps_every_bit_and_every_type(write):
    scores = np.random.default_rng(1).normal(size=3)
    code = """saveRDS(data.frame(
        .pred_class = factor(c("low", NA, "high"), c("low", "mid", "high"), ordered = TRUE),
        .pred_low = scores, binary = factor(c(1, 0, 1)), fold = 1:3,
        text = as.character(c(1, 0.5, 1e5)), day = as.Date("2024-02-28") + 0:2), path)"""
    wanted = dict.fromkeys([".pred_class", "binary", "fold", "text", "day", "rownames"], "label")
    table = read_table(write(code, scores=scores), wanted | {".pred_low": "number"})
    assert values(table) == {
        ".pred_class": ["low", None, "high"],
        "binary": ["1", "0", "1"],
        "fold": [1, 2, 3],
        "text": ["1", "0.5", "1e+05"],
        "day": ["2024-02-28", "2024-02-29", "2024-03-01"],
        "rownames": [1, 2, 3],
        ".pred_low": list(scores),
    }
    assert list(table.frame[".pred_class"].cat.categories) == ["low", "mid", "high"]


def test_rdata_with_several_data_frames(write):
    path = write("a <- data.frame(truth = 1, score = 2); b <- a * 2; save(a, b, file = path)")
    with pytest.raises(InputError, match=r'2 data frames .*sheet="a"'):
        read_table(path, WANTED)
    assert values(read_table(path, WANTED, ReadOptions(sheet="b"))) == {"truth": [2], "score": [4]}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("1:3", "a vector"),
        ("list(data.frame(truth = 1, score = 1))", "or list"),
        ("lm(mpg ~ wt, mtcars)", 'class "lm"'),
        ("caret::train(mpg ~ wt, mtcars, 'lm', trControl = none)", "a caret model"),
        ("caret::train(mtcars['wt'], mtcars$mpg, 'lm', trControl = none)", "a caret model"),
    ],
)
def test_rds_of_something_else(write, recwarn, value, message):
    path = write(f"none <- caret::trainControl('none'); saveRDS({value}, path)")
    recwarn.clear()
    with pytest.raises(InputError, match=message):
        read_table(path, WANTED)
    assert not recwarn


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("data.frame(truth = 1:2, score = I(diag(2)))", "holds lists or tables"),
        ("data.frame(truth = 1:2, score = I(list(1, 2)))", "holds lists or tables"),
        ("data.frame(truth = 1, score = 1)[0, ]", "no rows"),
        ("structure(list(truth = 1, score = 1), class = 'data.frame')", "damaged"),
        ("list(1:2e9)", "expands to more than"),
    ],
)
def test_rds_that_cannot_be_used(write, value, message):
    with pytest.raises(InputError, match=message):
        read_table(write(f"saveRDS({value}, path)"), WANTED)


@pytest.mark.parametrize("compress", ["TRUE", "FALSE"])
def test_rds_cut_anywhere_is_refused(write, save, compress):
    content = write(f"saveRDS(iris[1:3, ], path, compress = {compress})").read_bytes()
    for length in range(8, len(content), 7):
        with pytest.raises(InputError, match="damaged or incomplete"):
            read_table(save(content[:length]), {"Species": "label"})


@pytest.mark.parametrize(
    "call",
    [
        "write.csv(t, path)",
        "write.csv2(addmargins(t), path)",
        "write.table(t, path)",
        "capture.output(print(t), file = path)",
        "saveRDS(as.data.frame.matrix(t), path)",
    ],
)
def test_confusion_table(write, call):
    table = "t <- table(am = mtcars$am, vs = mtcars$vs)\n"
    frame = read_matrix(write(table + call)).frame
    assert (list(frame.index), list(frame.columns)) == (["0", "1"], ["0", "1"])
    assert frame.to_numpy().tolist() == _r.run(table + "matrix(as.numeric(t), 2)").tolist()


READ_TABLE = """
    read.table(path, header = TRUE, sep = sep, dec = dec, skip = skip, fileEncoding = encoding,
               quote = '"', comment.char = "", strip.white = TRUE, na.strings = c("NA", ""),
               check.names = FALSE)[unlist(columns)]
"""


@pytest.mark.parametrize(
    "content",
    [
        "Truth,SCORE\nit's #1,0.25\nNA,\n",
        '"";"truth";"score"\n"1";"a";0,25\n"2";"b";1\n',
        '"truth" "score"\n"1" "a b" 0.25\n"2" "b" 1\n',
        "Title\n\ntruth\tscore\r\n a \t0.25\r\n",
        "\ufefftruth,score\na,0.25\n",
        gzip.compress(b"truth,score\na,0.25\n", mtime=0),
        "truth,score\na,0.25\n".encode("utf-16"),
        "truth,score\nsí,0.25\n".encode("cp1252"),
    ],
)
def test_read_table_in_r_agrees_where_a_file_is_called_plain(save, content):
    path = save(content)
    table = read_table(path, WANTED)
    reader = table.r_reader
    assert reader.plain
    arguments = {"sep": reader.delimiter, "dec": reader.decimal, "skip": reader.skip}
    arguments |= {"encoding": reader.encoding, "columns": [name for _, name in reader.columns]}
    truth, score = _r.run(READ_TABLE, {"path": str(path), **arguments}).values()
    assert list(truth) == values(table)["truth"]
    np.testing.assert_array_equal(score, table.frame["score"])


@pytest.mark.parametrize(
    "rows", ["a,5%", 'a,"1,000.5"', "a,#N/A", '"NA",1', "a,1\n,\nb,1", "a,1\nb,1\nTotal,2"]
)
def test_a_file_that_needs_cleaning_is_not_called_plain(save, rows):
    assert not read_table(save(f"truth,score\n{rows}\n"), WANTED).r_reader.plain


def test_a_workspace_with_a_fitted_model_is_not_called_damaged(tmp_path):
    code = "fit <- glm(am ~ wt, binomial, mtcars); save(mtcars, fit, file = path)"
    _r.run(code, {"path": str(tmp_path / "both.RData")})
    with pytest.raises(InputError, match="such as a fitted model"):
        read_table(tmp_path / "both.RData", {})


@pytest.mark.parametrize(
    "column",
    [
        "as.character(c(1, 2, NA))",
        "as.character(c(1L, NA, 3L))",
        "as.character(c(0.1 + 0.2, 1/3, 1e5, 1e-20, NaN, -Inf, NA))",
        "{old <- options(scipen = 99); x <- as.character(c(1e5, NA)); options(old); x}",
    ],
)
@pytest.mark.parametrize("as_text", ["TRUE", "FALSE"])
def test_numbers_turned_to_text_are_spelled_as_in_r(write, column, as_text):
    path = write(f"saveRDS(data.frame(g = {column}), path, ascii = {as_text})")
    in_r = _r.run("g <- readRDS(path)$g; ifelse(is.na(g), '?', g)", {"path": str(path)})
    assert [text or "?" for text in values(read_table(path, {"g": "label"}))["g"]] == list(in_r)


@pytest.mark.parametrize(
    ("vector", "expected"),
    [
        ("c(1, 99, 2, NA), na_values = c(98, 99)", [1, None, 2, None]),
        ("c(1L, -9L, 97L, 98L), na_values = -9L, na_range = c(98, Inf)", [1, None, 97, None]),
        ("c('a', 'refused'), na_values = 'refused'", ["a", None]),
    ],
)
def test_the_missing_codes_of_spss_are_missing(write, vector, expected):
    kind = "c('haven_labelled_spss', 'haven_labelled', 'vctrs_vctr')"
    frame = "structure(list(x = x), class = 'data.frame', row.names = seq_along(unclass(x)))"
    path = write(f"x <- structure({vector}, class = {kind}); saveRDS({frame}, path)")
    assert values(read_table(path, {"x": "either"}))["x"] == expected


def test_awkward_text_is_called_plain_only_if_r_sees_the_same_cells(save):
    cells = ["a", " a ", '"a"', '" a"', '"a ""b"""', '5" x', "a\u00a0", "it's", "#1", "a\\b", ""]
    cells += ['"a,b"', '"a"b', "a\tb", '"a\nb"', "NA", '""', "a\x0b"]
    random, called_plain = np.random.default_rng(1), 0
    for _ in range(150):
        sep, end = random.choice([",", "\t", " "]), random.choice(["\n", "\r\n", "\r", "\r\r\n"])
        note, truth = random.choice(cells), random.choice(cells)
        rows = [["Title"], ["note", "truth", "score"], *[[note, truth, "1"], ["x", "y", "2"]] * 2]
        path = save(end.join(map(sep.join, rows)) + end)
        try:
            table = files.read_table(path, WANTED)
        except InputError:
            continue
        if (reader := table.r_reader).plain:
            called_plain += 1
            arguments = {"sep": reader.delimiter, "dec": ".", "skip": reader.skip}
            arguments |= {"encoding": reader.encoding, "columns": ["truth", "score"]}
            in_r = _r.run(READ_TABLE, {"path": str(path), **arguments})
            found = [each if isinstance(each, str) else None for each in in_r["truth"]]
            assert found == values(table)["truth"], path.read_bytes()
    assert called_plain > 20


@pytest.mark.parametrize(
    ("group", "is_plain"),
    [
        ("c('a', 'NA', NA, '')", True),
        ("factor(c('b', 'a', NA, 'b'), exclude = NULL)", True),
        ("c(1e5, 0.5, NA, 1/3)", True),
        ("c(TRUE, FALSE, NA, TRUE)", True),
        ("c(' a', 'b', NA, 'a')", False),
        ("as.Date('2024-01-01') + c(0, 1, NA, 1)", False),
    ],
)
def test_r_reads_its_own_file_where_the_columns_are_basic(write, group, is_plain):
    rows = f"data.frame(y = rep(c('no', 'yes'), each = 4), p = c(1:4, 3:6) / 7, g = {group})"
    path = write(f"saveRDS({rows}, path)")
    assert read_table(path, {"y": "either", "p": "number", "g": "label"}).r_reader.plain == is_plain
    arguments = {"truth": "y", "score": "p", "positive": "yes", "by": "g", "missing": "drop"}
    parity = rm.evaluate(path, **arguments, measures=["auc"], bootstrap=0, check_r=True).parity
    assert parity.ok
    assert ("rows_used" in set(parity.table["measure"])) == is_plain
