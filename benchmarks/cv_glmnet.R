# Rscript cv_glmnet.R DESIGN.csv RUNS: the last two columns are the class and the fold.
# Prints the median CPU seconds of cv.glmnet after a warm-up, then the chosen penalty, and a line
# for each penalty of the path: the penalty and its objective.
suppressMessages(library(glmnet))
args <- commandArgs(TRUE)
table <- as.matrix(read.csv(args[1], header = FALSE))
x <- table[, seq_len(ncol(table) - 2)]
y <- table[, ncol(table) - 1]
run <- function() cv.glmnet(x, y, family = "binomial", foldid = table[, ncol(table)] + 1)
fit <- run()
seconds <- replicate(as.integer(args[2]), sum(system.time(run())[1:2]))
path <- fit$glmnet.fit
margin <- (2 * y - 1) * predict(path, x)
norm <- colSums(abs(as.matrix(path$beta)) * sqrt(colMeans(scale(x, scale = FALSE)^2)))
objective <- colMeans(pmax(-margin, 0) + log1p(exp(-abs(margin)))) + path$lambda * norm
cat(sprintf("%.12g %.12g\n", c(median(seconds), path$lambda), c(fit$lambda.min, objective)), sep = "")
