===========================================  ===============  ========  =============================  ===============  ======================
job                                          size             mcdiag    peer                           ratio            goal
===========================================  ===============  ========  =============================  ===============  ======================
OLS + VIF + COLLIN                           1,000,000 x 50   170 ms    ``X.T @ X``                    1.8x its time    1.5x its time (missed)
OLS + VIF + COLLIN                           1,000,000 x 50   170 ms    ``smf.ols().fit()``            30x faster       30x faster (missed)
OLS + VIF + COLLIN                           1,000,000 x 50   170 ms    R ``lm`` + ``vif``             22x faster       15x faster
``mc.vif(frame)``                            1,000,000 x 50   151 ms    ``inv(corrcoef(X))``           1.2x faster      no slower
the same, condition number 1e7               1,000,000 x 50   172 ms    ``X.T @ X``                    1.9x its time    2.5x its time
the same: factor, power, product, gaps       500,000 x 40     92 ms     ``smf.ols().fit()``            39x faster       40x faster (missed)
fit                                          13 x 4           1.1 ms    ``smf.ols().fit()``            7.7x faster      5x faster
fit + printed summary                        13 x 4           3.9 ms    statsmodels, with a VIF loop   4.1x faster      2x faster
ridge, k by LOO                              100,000 x 100    156 ms    ``RidgeCV``, 100 values        49x faster       50x faster (missed)
ridge, k by GCV                              100,000 x 100    53 ms     R ``lm.ridge``, 100 values     31x faster       40x faster (missed)
ridge, k by GCV                              100,000 x 100    53 ms     ``X.T @ X``                    1.7x its time
PCR, 10-fold CV                              100,000 x 100    131 ms    R ``pls::pcr``                 298x faster      200x faster
sparse PCA, 5 components, by penalty         1,000 x 100      46 ms     R ``spca``                     48x faster       5x faster
sparse PCA, 5 components, by nonzero         1,000 x 100      67 ms     R ``spca``                     8.2x faster      5x faster
VIF elimination, 317 steps                   5,000 x 500      113 ms    NumPy, re-inverting            11x faster       5x faster
wide ridge                                   200 x 20,000     158 ms    scikit-learn, bare array       1.0x faster      3x its time
wide PCR, 10 components                      200 x 20,000     159 ms    scikit-learn, bare array       3.2x faster      3x its time
OLS + VIF + COLLIN, one exact dependence     1,000,000 x 50   180 ms    ``X.T @ X``                    1.3x its time    3x its time
OLS, a factor of 500 levels                  100,000 x 509    159 ms    ``X.T @ X``                    2.6x faster
a new process, to a printed ``mc.vif``       13 x 4           783 ms    ``import pandas``              1.6x its time    2x its time
backward by AIC, 20 exact totals             2,000 x 200      79 ms     the same at full rank          1.6x its time    3x its time
forward by AIC, 20 exact totals              2,000 x 200      53 ms     the same at full rank          2.0x its time    3x its time
both by AIC, 20 exact totals                 2,000 x 200      112 ms    the same at full rank          1.4x its time    3x its time
fit + printed ``diagnose()``, severe         1,000,000 x 50   318 ms    the fit                        2.1x its time    3x its time
the same with a factor                       1,000,000 x 50   363 ms    the fit                        1.9x its time    3x its time
the same with powers to centre               1,000,000 x 50   902 ms    the fit                        4.3x its time    3x its time (missed)
compare OLS, ridge and PCR, 10 folds         1,000,000 x 50   541 ms    our fit                        3.6x its time    6x its time
compare OLS, ridge and PCR, 10 folds         5,000 x 1,000    24.4 s    our fit                        108.6x its time  60x its time (missed)
compare OLS, leave-one-out                   200,000 x 20     41 ms     our fit                        1.8x its time    6x its time
lasso by 10-fold CV                          100,000 x 100    209 ms    scikit-learn ``LassoCV``       9.4x faster      15x faster (missed)
lasso by 10-fold CV                          100,000 x 100    209 ms    R ``cv.glmnet``                38x faster       20x faster
PLS by 10-fold CV                            100,000 x 100    152 ms    ikpls's fast cross-validation  2.6x faster      2x faster
sparse PCR by 10-fold CV                     30 x 6           134 ms    our OLS fit                    108.0x its time  100x its time (missed)
lasso by CV, ill-conditioned                 2,000 x 200      1.3 s     scikit-learn ``LassoCV``       1.4x its time    3x its time
lasso by CV, wide                            60 x 401         108 ms    scikit-learn ``LassoCV``       17x faster       10x faster
best subsets                                 1,000 x 36       740 ms    R ``leaps``                    10x faster       5x faster
OLS + importance                             1,000 x 14       7.2 ms    NumPy loop over subsets        48x faster
importance, given the fit                    1,000 x 14       5.0 ms    the loop, given correlations   68x faster       50x faster
bootstrap, 1,000 draws                       100 x 5          7.2 ms    a NumPy loop with ``lstsq``    7.3x faster      2x faster
bootstrap, 1,000 draws                       100 x 5          7.2 ms    R ``boot`` + ``.lm.fit``       3.2x faster      2x faster
bootstrap, 200 draws                         100,000 x 20     312 ms    a NumPy loop with ``lstsq``    22x faster       2x faster
bootstrap, 200 draws                         100,000 x 20     312 ms    R ``boot`` + ``.lm.fit``       38x faster       2x faster
effects + VIF: 50,000 units, 20 periods      1,000,000 x 10   219 ms    R ``fixest``                   3.6x faster      3x faster
effects + VIF: 100,000 workers, 5,000 firms  1,000,000 x 10   236 ms    R ``fixest``                   33x faster       3x faster
logit + VIF                                  500,000 x 40     451 ms    glum, the fit alone            2.5x faster      2x faster
logistic ridge, k chosen                     50,000 x 40      689 ms    R ``cv.glmnet``                29x faster       20x faster
OLS + VIF + COLLIN, in chunks                50,000,000 x 20  7.3 s     ``X.T @ X`` of each chunk      1.9x its time
the same, Parquet on two workers             10,000,000 x 20  3.7 s     Dask ``corr()``                7.2x faster
===========================================  ===============  ========  =============================  ===============  ======================

Measured on 2 cores of an AMD EPYC; Python 3.11.7, numpy 2.4.6, pandas 3.1.2, statsmodels 0.15.0,
scikit-learn 1.9.1, R 4.5.3.

The first job's peak extra memory is 1.02 copies of its design, by ``tracemalloc``. With effects it
is at most 1.53 copies of the table. The process that fits 50,000,000 rows peaks at 484 MB resident.

``diagnose`` gives exactly the planted sets of terms in 1,995 of 2,000 random designs (one to four
disjoint dependencies of 2 to 5 terms, mixed units, some factors, 60 to 1,000 rows). It reports a
dependency in 2 of 2,000 tables of independent columns, from 12 x 6 to 1,000 x 30.

Of 964 real tables, 308 have a severe verdict, and 308 of those get a useful step. The largest
estimated error of the 542 suggested fits is 1.00 times that of the fit itself.
