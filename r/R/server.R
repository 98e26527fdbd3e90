# Asking Python. One process serves the session, and ends when its connection does.

LONGEST_WAIT <- 30 * 24 * 3600 # seconds

# Python reads these only as it starts, so a change of any needs a new process.
start_settings <- function() {
  list(python(), .libPaths(), Sys.getenv(c("RBRIDGE_R", "RBRIDGE_HOME", "PYTHONPATH")))
}

# After closeAllConnections(), its number may be another connection's.
is_still_open <- function(connection) {
  number <- as.integer(connection)
  number %in%
    getAllConnections() &&
    identical(attr(getConnection(number), "conn_id"), attr(connection, "conn_id"))
}

# A forked R must not speak on its parent's connection. An idle one can be read only if it has ended.
can_serve <- function(server) {
  !is.null(server) &&
    server$owner == Sys.getpid() &&
    is_still_open(server$connection) &&
    !socketSelect(list(server$connection), timeout = 0) &&
    identical(server$settings, start_settings())
}

running_server <- function() {
  if (!can_serve(session$server)) {
    stop_server()
    session$server <- started_server()
  }
  session$server
}

started_server <- function() {
  log <- tempfile(paste0("rbridge", Sys.getpid()), tempdir(check = TRUE), ".log")
  started <- run_python("-m", "rbridge_metrics._for_r", log)
  if (!started$ok) {
    said <- c(started$said, last_line_of(log))
    unlink(log)
    unavailable("rbridgemetrics could not start. Run setup(). ", utils::tail(said, 1))
  }
  address <- strsplit(utils::tail(started$said, 1), " ", fixed = TRUE)[[1]]
  port <- as.integer(address[1])
  connection <- socketConnection(
    "127.0.0.1",
    port,
    blocking = TRUE,
    open = "r+b",
    timeout = LONGEST_WAIT
  )
  writeLines(address[2], connection)
  list2env(list(
    connection = connection,
    process = as.integer(address[3]),
    owner = Sys.getpid(),
    settings = start_settings(),
    variables = variables_now(),
    log = log
  ))
}

last_line_of <- function(log) if (file.exists(log)) utils::tail(readLines(log, warn = FALSE), 1)

stop_server <- function() {
  server <- session$server
  session$server <- NULL
  if (is.null(server)) {
    return(invisible())
  }
  is_own <- server$owner == Sys.getpid()
  if (is_still_open(server$connection)) {
    # A fork may hold the connection too, so closing it would not be enough.
    if (is_own) {
      try(suppressWarnings(writeLines("", server$connection)), silent = TRUE)
    }
    close(server$connection)
  }
  if (is_own) unlink(server$log)
}

.onUnload <- function(libpath) stop_server()

variables_now <- function() {
  values <- unclass(Sys.getenv())
  values[validUTF8(values)]
}

# The environment variables that have changed since the server was last told, with NULL for unset.
changed_variables <- function(server) {
  before <- server$variables
  now <- server$variables <- variables_now()
  names <- union(names(now), names(before))
  changed <- names[!mapply(identical, unname(now[names]), unname(before[names]))]
  sapply(changed, simplify = FALSE, function(name) if (name %in% names(now)) now[[name]])
}

# Waits until the request in a folder is answered. An interrupt stops the work, and the server.
wait_for_answer <- function(server, folder) {
  answer <- NULL
  on.exit(if (!length(answer)) stop_server())
  answer <- tryCatch(error = function(error) NULL, {
    writeLines(enc2utf8(folder), server$connection, useBytes = TRUE)
    readLines(server$connection, 1)
  })
  if (!length(answer)) {
    unavailable(
      "The process that computes the figures has ended, perhaps for lack of memory. ",
      "The next call starts another. ",
      last_line_of(server$log)
    )
  }
}

ask <- function(request) {
  server <- running_server()
  dir.create(folder <- tempfile(paste0("rbridge", Sys.getpid())), mode = "0700")
  on.exit(unlink(folder, recursive = TRUE))
  request$arguments <- lapply(request$arguments, written, folder)
  request$folder <- getwd()
  request$variables <- changed_variables(server)
  text <- jsonlite::toJSON(request, auto_unbox = TRUE, digits = I(17), null = "null", na = "string")
  writeLines(text, file.path(folder, "request.json"), useBytes = TRUE)
  wait_for_answer(server, folder)

  reply <- jsonlite::read_json(file.path(folder, "reply.json"))
  for (text in reply$warnings) {
    warning(warningCondition(text, class = "rbridge_warning"))
  }
  if (!is.null(reply$error)) {
    stop(errorCondition(
      reply$error,
      origin = reply$trace,
      class = c(unlist(reply$class), "rbridge_error")
    ))
  }
  reply
}
