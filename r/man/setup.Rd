\name{setup}
\alias{setup}
\title{Set Up Python and the Checking Packages}
\description{Installs whatever is missing, and then says what works. Run it once.}
\usage{
setup(source = NULL)
}
\arguments{
\item{source}{The project's git URL, or the path of a clone. It is remembered. It is needed only if
this package was not installed from a git URL by remotes or pak.}
}
\details{
Python is the one that \code{RETICULATE_PYTHON} names, which must be 3.11 or newer. If it
lacks the Python package, that is installed in it with pip. Without that variable, reticulate provisions
an environment for this package alone, and no other is touched.

caret, e1071, pROC, ROCR, boot and survey are installed in your library if they are missing. If the
system lacks the Pango library, which PDFs need, a private copy of R that has it is downloaded.
}
\value{Whether everything works, invisibly.}
\examples{
setup()
}
