# What the scripts that `in_r` of peers.py runs have in common. Each is called as Rscript SCRIPT FOLDER ARGUMENTS...
folder <- commandArgs(trailingOnly = TRUE)[1]
arguments <- commandArgs(trailingOnly = TRUE)[-1]

# Status 3 says that a peer is not installed.
need <- function(...)
  for (package in c("jsonlite", ...))
    if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)

given_frame <- function() {
  numbers <- file.path(folder, "data.bin")
  if (!file.exists(numbers)) return(read.csv(file.path(folder, "data.csv"), stringsAsFactors = TRUE, na.strings = ""))
  names <- readLines(file.path(folder, "names.txt"))
  values <- readBin(numbers, "double", file.size(numbers) / 8)
  as.data.frame(matrix(values, ncol = length(names), dimnames = list(NULL, names)))
}

# As `timed` does for statselect: the first run warms up, unless it is the only one.
timed <- function(work) {
  seconds <- c()
  while (length(seconds) < 16 && sum(seconds[-1]) < 2 && sum(seconds[1], na.rm = TRUE) < 5) {
    begun <- Sys.time()
    found <- work()
    seconds <- c(seconds, as.numeric(Sys.time() - begun, units = "secs"))
  }
  list(seconds = median(if (length(seconds) > 1) seconds[-1] else seconds), found = found)
}

answer <- function(values) cat(toJSON(values, auto_unbox = TRUE, digits = NA))
