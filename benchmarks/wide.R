# Rscript wide.R FILE: time fixest from a data frame and a formula to every coefficient, and print JSON.
# It prints nothing if a package is missing.
for (package in c("jsonlite", "fixest"))
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit()
setFixest_nthreads(0)
setFixest_notes(FALSE)

d <- read.csv(commandArgs(trailingOnly = TRUE)[1])
factors <- grep("^g", names(d), value = TRUE)
d[factors] <- lapply(d[factors], factor)
numbers <- setdiff(names(d), c("y", factors))
formula <- as.formula(paste("y ~", paste(numbers, collapse = " + "), "|", paste(factors, collapse = " + ")))

# As for statselect, the first run warms up.
seconds <- c()
while (length(seconds) < 16 && sum(seconds[-1]) < 2) {
  begun <- Sys.time()
  fit <- feols(formula, d)
  found <- list(coeftable(fit), fixef(fit))
  seconds <- c(seconds, as.numeric(Sys.time() - begun, units = "secs"))
}
cat(toJSON(list(seconds = median(seconds[-1]), answer = fit$ssr), auto_unbox = TRUE, digits = NA))
