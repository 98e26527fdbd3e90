# Has knitr run an R Markdown or Quarto document, and takes the code of just the chunks that it runs.

# `run` runs one statement. Nothing is rendered, and no cache is read or written.
run_document <- function(job, run) {
  lines <- job$lines
  is_quarto <- grepl("[.]qmd$", job$path, ignore.case = TRUE)
  knitr::opts_chunk$set(error = FALSE, fig.path = tempfile()) # as rmarkdown and Quarto have it
  if (is_quarto) {
    lines <- as_quarto_has_it(lines, job$path)
  }
  parameters <- lapply(knitr::knit_params(lines), `[[`, "value")
  if (length(parameters)) {
    assign("params", parameters, globalenv())
  }

  reached <- 1
  run_code <- function(code, goes_on, is_inline = FALSE) {
    line_of <- locator_of(code, job$lines, reached, is_inline)
    for (site in sites_in(code, basename(job$path), line_of)) {
      reached <<- site$line
      if (goes_on) {
        try(run(site, is_program = FALSE), silent = TRUE)
      } else {
        run(site, is_program = FALSE)
      }
    }
  }
  knitr::knit_hooks$set(
    evaluate = function(code, ...) {
      run_code(code, goes_on = isTRUE(knitr::opts_current$get("error")))
      list()
    },
    evaluate.inline = function(code, ...) {
      run_code(code, goes_on = FALSE, is_inline = TRUE)
      ""
    }
  )
  # reticulate would set up a Python of its own choosing for these.
  knitr::knit_engines$set(python = function(options) {
    if (!isFALSE(options$eval)) {
      state$unrun <- c(state$unrun, options$label)
    }
    ""
  })
  knitr::opts_hooks$set(cache = function(options) utils::modifyList(options, list(cache = FALSE)))
  # Chunks run in the script's folder, and children are found beside the document.
  knitr::opts_knit$set(root.dir = getwd())
  folder <- setwd(dirname(job$path))
  on.exit(setwd(folder))
  knitr::knit(text = lines, envir = globalenv(), quiet = TRUE)
}

# Returns what gives the document's line for a line of some code. Code from another file is put at
# the line that names the file.
locator_of <- function(code, lines, reached, is_inline) {
  next_with <- function(is_there) {
    c(which(is_there & seq_along(lines) >= reached), which(is_there))[1]
  }
  first <- which(grepl("^\\s*[^#[:space:]]", code))[1]
  if (!is.na(first) && is.null(knitr::current_input())) {
    text <- trimws(code[first])
    is_there <- if (is_inline) {
      grepl(text, lines, fixed = TRUE)
    } else {
      trimws(lines, whitespace = "[ \t>]") == text
    }
    start <- next_with(is_there)
    if (!is.na(start)) return(function(at) pmin(at + start - first, length(lines)))
  }
  file <- basename(c(knitr::opts_current$get("file"), knitr::current_input(), "\n")[1])
  line <- c(stats::na.omit(next_with(grepl(file, lines, fixed = TRUE))), reached)[1]
  function(at) rep(line, length(at))
}

# Applies the settings that Quarto would hand to knitr, and puts its own syntax in knitr's.
as_quarto_has_it <- function(lines, path) {
  ends <- grep("^(---|[.]{3})\\s*$", lines)
  header <- if (length(ends) > 1 && ends[1] == 1) yaml::yaml.load(lines[2:(ends[2] - 1)])
  settings <- c("execute", "knitr", "engine", "jupyter", "metadata-files")
  in_formats <- if (is.list(header$format)) unlist(lapply(header$format, names))
  others <- c(
    intersect(c(settings, "eval", "error"), in_formats),
    intersect(c("jupyter", "metadata-files"), names(header))
  )
  if (length(others)) {
    stop(
      "only Quarto can apply its setting ",
      others[1],
      " there. Move what it needs to execute: in the header"
    )
  }
  for (file in project_files(dirname(path))) {
    project <- yaml::read_yaml(file)
    if (!is.null(project$project[["execute-dir"]])) {
      stop(
        "only Quarto can apply the execute-dir of ",
        basename(file),
        ". Pass that folder, and remove the setting"
      )
    }
    apply_settings(project)
  }
  apply_settings(header)
  if (any(grepl("{{< embed", lines, fixed = TRUE))) {
    stop("only Quarto can run what it embeds. Verify that file by itself")
  }
  # An included file is read before knitr runs, just as a child is run in its place.
  include <- "^\\s*\\{\\{< *include +\"?([^\">]*[^\" >])\"? *>\\}\\}\\s*$"
  lines <- sub(include, "`r invisible(knitr::knit_child(\"\\1\", quiet = TRUE))`", lines)
  gsub("(?<!`)`\\{r\\} ", "`r ", lines, perl = TRUE)
}

apply_settings <- function(settings) {
  execute <- as.list(if (is.list(settings$execute)) settings$execute)
  about_running <- function(given) given[intersect(c("eval", "error"), names(given))]
  options <- c(about_running(settings), about_running(execute))
  knitr::opts_chunk$set(c(list(), options, if (is.list(settings$knitr)) settings$knitr$opts_chunk))
  if (isFALSE(settings$execute) || isFALSE(execute$enabled)) {
    knitr::opts_hooks$set(eval = function(options) utils::modifyList(options, list(eval = FALSE)))
  }
}

# The files of settings that hold for a folder of a Quarto project, the outermost first.
project_files <- function(folder) {
  own <- Filter(
    file.exists,
    file.path(folder, c("_quarto.yml", "_quarto.yaml", "_metadata.yml", "_metadata.yaml"))
  )
  if (any(startsWith(basename(own), "_quarto"))) {
    return(own)
  }
  outer <- if (dirname(folder) != folder) project_files(dirname(folder))
  if (length(outer)) c(outer, own)
}
