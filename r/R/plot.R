# Draws a chart with base graphics, from the lines, polygons and text that Python has laid out.

POINTS_PER_LWD <- 0.75

plot.rbridge_result <- function(x, y = NULL, ...) {
  options <- utils::modifyList(list(chart = y), list(...))
  if (!is.null(options[["col"]])) {
    options$col <- as.list(grDevices::rgb(t(grDevices::col2rgb(options$col)), maxColorValue = 255))
  }
  if (!is.null(options[["file"]])) {
    ask_about(x, "plot", options)
    return(invisible(x))
  }
  # The size of the next panel is known only once it is begun, and a mistake must not begin one.
  size <- graphics::par("fin")
  chart <- ask_about(x, "plot", utils::modifyList(options, list(width = size[1], height = size[2])))
  graphics::plot.new()
  if (!isTRUE(all.equal(size, graphics::par("fin")))) {
    size <- graphics::par("fin")
    chart <- ask_about(
      x,
      "plot",
      utils::modifyList(options, list(width = size[1], height = size[2]))
    )
  }
  draw_chart(chart)
  invisible(x)
}

draw_chart <- function(chart) {
  grDevices::dev.hold()
  on.exit(grDevices::dev.flush())
  use_coordinates_of(chart)
  clipping <- graphics::par(xpd = TRUE)
  for (shape in chart$shapes) {
    clip_to(shape$clip)
    if (is.null(shape$text)) draw_outlines(shape) else draw_text(shape)
  }
  graphics::par(clipping)
  box <- unlist(chart$box)
  clip_to(list(x = box[1:2], y = box[3:4]))
}

# So that lines() and abline() then add to the chart in the units of its axes.
use_coordinates_of <- function(chart) {
  box <- unlist(chart$box)
  limits <- unlist(chart$limits)
  region <- graphics::par("plt")
  along <- function(ends) {
    limits[ends[1]] + (region[ends] - box[ends[1]]) * diff(limits[ends]) / diff(box[ends])
  }
  graphics::plot.window(along(1:2), along(3:4), xaxs = "i", yaxs = "i")
}

numbers <- function(values) as.double(unlist(replace(values, lengths(values) == 0, NA)))
x_at <- function(shares) graphics::grconvertX(shares, "nfc")
y_at <- function(shares) graphics::grconvertY(shares, "nfc")

clip_to <- function(box) {
  if (is.null(box)) {
    box <- list(x = 0:1, y = 0:1)
  }
  x <- x_at(numbers(box$x))
  y <- y_at(numbers(box$y))
  graphics::clip(x[1], x[2], y[1], y[2])
}

draw_outlines <- function(shape) {
  at_each_centre <- function(axis) {
    c(outer(numbers(shape$points[[axis]]), numbers(shape$centres[[axis]]), `+`))
  }
  x <- x_at(at_each_centre("x"))
  y <- y_at(at_each_centre("y"))
  if (!is.null(shape$fill)) {
    graphics::polygon(x, y, col = shape$fill, border = NA)
  }
  if (!is.null(shape$colour)) {
    width <- shape$width / POINTS_PER_LWD
    graphics::lines(x, y, col = shape$colour, lwd = width, lty = line_type(shape), lend = "butt")
  }
}

# R gives the lengths of dashes and gaps as hexadecimal digits, in widths of the line.
line_type <- function(shape) {
  if (is.null(shape$dashes)) {
    return("solid")
  }
  lengths <- pmin(15, pmax(1, round(numbers(shape$dashes) / shape$width)))
  paste(sprintf("%X", as.integer(lengths)), collapse = "")
}

draw_text <- function(shape) {
  graphics::text(
    x_at(shape$x),
    y_at(shape$y),
    shape$text,
    adj = c(shape$anchor, 0),
    srt = shape$angle,
    cex = shape$size / graphics::par("ps") / graphics::par("cex"),
    col = shape$colour
  )
}
