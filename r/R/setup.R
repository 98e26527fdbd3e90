# Finding Python, and installing what is missing.

session <- new.env()
CHECKING_PACKAGES <- c("caret", "e1071", "pROC", "ROCR", "boot", "survey")

unavailable <- function(...) fail(..., class = "rbridge_unavailable_error")

source_file <- function() file.path(tools::R_user_dir("rbridgemetrics", "config"), "source")

# The Python package lies beside this one, so it comes from where this one was installed.
python_source <- function(about = utils::packageDescription("rbridgemetrics")) {
  if (file.exists(source_file())) {
    return(readLines(source_file(), 1))
  }
  # `$` would take RemoteRepos for RemoteRepo.
  remote <- function(field) about[[paste0("Remote", field)]]
  if (identical(remote("Type"), "local")) {
    path <- sub("^local::", "", c(remote("Url"), remote("PkgRef"))[1])
    return(if (length(path)) dirname(paste(c(path, remote("Subdir")), collapse = "/")))
  }
  url <- if (!identical(remote("Type"), "url")) remote("Url") # that would be an archive
  if (is.null(url) && !is.null(remote("Repo"))) {
    url <- paste(site_of(remote("Host")), remote("Username"), remote("Repo"), sep = "/")
  }
  if (!is.null(url)) as_requirement(paste(c(url, remote("Sha")), collapse = "@"))
}

# The address of a git host, from that of its API, such as api.example.org/2.0.
site_of <- function(api) {
  scheme <- if (startsWith(api, "http://")) "http://" else "https://"
  host <- sub("/.*", "", sub("^https?://", "", api))
  paste0(scheme, sub("^api\\.", "", host))
}

as_requirement <- function(source) {
  if (file.exists(source)) {
    return(normalizePath(source, "/"))
  }
  url <- sub("^git@([^:/]+):", "ssh://git@\\1/", sub("^git\\+", "", source))
  paste0("git+", if (!grepl("://", url, fixed = TRUE)) "file://", url)
}

is_chosen <- function() !Sys.getenv("RETICULATE_PYTHON") %in% c("", "managed")

python <- function() {
  if (is_chosen()) {
    return(path.expand(Sys.getenv("RETICULATE_PYTHON")))
  }
  if (is.null(session$python)) {
    if (is.null(source <- python_source())) {
      unavailable('Say where the project is, once: setup("its git URL, or the path of a clone").')
    }
    session$python <- own_python(paste("rbridge-metrics @", as_url(source)))
  }
  session$python
}

# reticulate's own search would take any environment that it finds, such as a .venv in the working
# folder or the Python that this session already runs. Its uv makes one for us alone.
own_python <- function(requirement) {
  asking <- c("-c", shQuote("import sys; print(sys.executable)"))
  answer <- tryCatch(
    suppressWarnings(
      reticulate::uv_run_tool(
        "python",
        asking,
        with = requirement,
        python_version = ">=3.11",
        stdout = TRUE
      )
    ),
    error = function(error) message(conditionMessage(error))
  )
  if (length(answer) != 1 || !file.exists(answer)) {
    unavailable(
      "reticulate could not set up Python. Mend what it reports, or name a Python in RETICULATE_PYTHON."
    )
  }
  answer
}

as_url <- function(source) {
  if (startsWith(source, "git+")) {
    source
  } else {
    paste0("file://", sub("^/?", "/", utils::URLencode(source)))
  }
}

# The check runs in this R with this session's libraries, unless RBRIDGE_R names another R, which
# must then have nothing of this one's. NA unsets a variable.
run_python <- function(...) {
  wanted <- c(
    RBRIDGE_R = file.path(R.home("bin"), "Rscript"),
    R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep)
  )
  if (nzchar(Sys.getenv("RBRIDGE_R"))) {
    wanted <- c(R_HOME = NA, R_LIBS = NA, R_LIBS_USER = NA, R_LIBS_SITE = NA, LD_LIBRARY_PATH = NA)
  }
  set <- function(values) {
    Sys.unsetenv(names(values))
    if (!all(is.na(values))) do.call(Sys.setenv, as.list(values[!is.na(values)]))
  }
  program <- python()
  before <- Sys.getenv(names(wanted), NA)
  on.exit(set(before))
  set(wanted)
  said <- tryCatch(
    suppressWarnings(system2(program, shQuote(c("-P", ...)), stdout = TRUE, stderr = TRUE)),
    error = function(error) structure(paste("It cannot be started:", program), status = 127)
  )
  list(ok = is.null(attr(said, "status")), said = as.vector(said))
}

setup <- function(source = NULL) {
  if (!is.null(source)) {
    dir.create(dirname(source_file()), showWarnings = FALSE, recursive = TRUE)
    writeLines(as_requirement(source), source_file())
    session$python <- NULL
  }
  stop_server() # which has not seen what is about to be installed
  if (is_chosen() && !run_python("-c", "import rbridge_metrics._for_r.server")$ok) {
    if (is.null(source <- python_source())) {
      unavailable(
        python(),
        ' lacks rbridge_metrics. Run setup("its git URL, or the path of a clone").'
      )
    }
    message("Installing ", source, " in ", python(), ".")
    installed <- run_python("-m", "pip", "install", source)
    if (!installed$ok) unavailable(paste(utils::tail(installed$said, 5), collapse = "\n"))
  }
  is_there <- vapply(CHECKING_PACKAGES, function(name) nzchar(system.file(package = name)), NA)
  if (!all(is_there)) {
    utils::install.packages(CHECKING_PACKAGES[!is_there])
  }
  diagnoses <- ask(list(task = "diagnose"))$diagnoses
  faults <- function() unlist(lapply(diagnoses, function(line) if (!line$works) line$subject))
  if ("PDF" %in% faults() && .Platform$OS.type == "unix") {
    message("PDFs need the Pango library, which comes with a private copy of R (1.1 GB).")
    run_python("-m", "rbridge_metrics", "setup-r")
    stop_server()
    diagnoses <- ask(list(task = "diagnose"))$diagnoses
  }
  message(paste(lapply(diagnoses, `[[`, "text"), collapse = "\n"))
  invisible(!length(faults()))
}
