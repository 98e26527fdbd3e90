# Serves requests under a plain Rscript, with the same worker.R that rpy2 calls.
#
# A value in a file is three doubles (its type, its size and the number of its attributes), its
# elements, and then each attribute's name and value. The size of a list counts its items, and any
# other counts bytes. Each text ends in NUL and, unless it is NA, begins with a plus sign.

local(envir = new.env(parent = baseenv()), {
  TYPES <- c("NULL", "logical", "integer", "double", "character", "list")
  paths <- utils::tail(commandArgs(), 3)
  respond <- eval(parse(paths[1], encoding = "UTF-8"), new.env(parent = baseenv()))

  read_value <- function(file) {
    head <- readBin(file, "double", 3)
    type <- TYPES[head[1] + 1]
    value <- switch(
      type,
      "NULL" = NULL,
      list = lapply(seq_len(head[2]), function(item) read_value(file)),
      character = {
        bytes <- readBin(file, "raw", head[2])
        texts <- `Encoding<-`(readBin(bytes, "character", sum(bytes == 0)), "UTF-8")
        replace(substring(texts, 2, .Machine$integer.max), !nzchar(texts), NA)
      },
      double = readBin(file, type, head[2] / 8),
      readBin(file, type, head[2] / 4)
    )
    for (attribute in seq_len(head[3])) {
      name <- read_value(file)
      attr(value, name) <- read_value(file)
    }
    value
  }

  # Takes what worker.R's flatten() gives.
  write_value <- function(flat, file) {
    type <- flat[[1]]
    elements <- flat[[2]]
    if (type == "character") {
      texts <- replace(paste0("+", elements, recycle0 = TRUE), is.na(elements), "")
      elements <- writeBin(texts, raw(), useBytes = TRUE)
    }
    size <- length(elements) * switch(typeof(elements), double = 8, integer = 4, 1)
    writeBin(c(match(type, TYPES) - 1, size, length(flat[[3]])), file)
    if (type == "list") {
      lapply(elements, write_value, file)
    } else if (size) {
      writeBin(elements, file)
    }
    for (at in seq_along(flat[[3]])) {
      write_value(list("character", flat[[3]][at], NULL), file)
      write_value(flat[[4]][[at]], file)
    }
  }

  # No connection stays open while users' code runs, since it may close them all.
  with_file <- function(path, mode, use) {
    connection <- file(path, mode)
    on.exit(close(connection))
    use(connection)
  }

  while (length(with_file("stdin", "r", function(input) readLines(input, 1)))) {
    request <- with_file(paths[2], "rb", read_value)
    reply <- respond(request[[1]], request[[2]])
    with_file(paths[2], "wb", function(file) {
      write_value(list("character", reply[[1]], NULL), file)
      write_value(reply[[2]], file)
    })
    file.rename(paths[2], paths[3])
  }
})
