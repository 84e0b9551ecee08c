===============================================  ===============  ========  =============================  ===============  ======================
job                                              size             mcdiag    peer                           ratio            goal
===============================================  ===============  ========  =============================  ===============  ======================
OLS + VIF + COLLIN                               1,000,000 x 50   91 ms     ``X.T @ X``                    1.2x its time    1.2x its time (missed)
OLS + VIF + COLLIN                               1,000,000 x 50   91 ms     ``smf.ols().fit()``            52x faster       60x faster (missed)
OLS + VIF + COLLIN                               1,000,000 x 50   91 ms     R ``lm`` + ``vif``             29x faster       35x faster (missed)
``mc.vif(frame)``                                1,000,000 x 50   106 ms    ``inv(corrcoef(X))``           1.6x faster      no slower
the same, condition number 1e7                   1,000,000 x 50   117 ms    ``X.T @ X``                    1.5x its time    2.5x its time
the same: factor, power, product, gaps           500,000 x 40     74 ms     ``smf.ols().fit()``            38x faster       40x faster (missed)
fit                                              13 x 4           0.5 ms    ``smf.ols().fit()``            11x faster       10x faster
fit + printed summary                            13 x 4           3.6 ms    statsmodels, with a VIF loop   3.5x faster      2x faster
ridge, k by LOO                                  100,000 x 100    133 ms    ``RidgeCV``, 100 values        54x faster       50x faster
ridge, k by GCV                                  100,000 x 100    38 ms     R ``lm.ridge``, 100 values     37x faster       40x faster (missed)
ridge, k by GCV                                  100,000 x 100    38 ms     ``X.T @ X``                    2.1x its time
PCR, 10-fold CV                                  100,000 x 100    127 ms    R ``pls::pcr``                 278x faster      200x faster
sparse PCA, 5 components, by penalty             1,000 x 100      24 ms     R ``spca``                     74x faster       5x faster
sparse PCA, 5 components, by nonzero             1,000 x 100      29 ms     R ``spca``                     15x faster       5x faster
VIF elimination, 317 steps                       5,000 x 500      81 ms     NumPy, re-inverting            13x faster       5x faster
wide ridge                                       200 x 20,000     135 ms    scikit-learn, bare array       1.4x faster      3x its time
wide PCR, 10 components                          200 x 20,000     159 ms    scikit-learn, bare array       3.2x faster      3x its time
OLS + VIF + COLLIN, one exact dependence         1,000,000 x 50   148 ms    ``X.T @ X``                    1.2x its time    3x its time
OLS, a factor of 500 levels                      100,000 x 509    167 ms    ``X.T @ X``                    2.0x faster
a new process, to a printed ``mc.vif``           13 x 4           829 ms    ``import pandas``              1.8x its time    2x its time
backward by AIC, 20 exact totals                 2,000 x 200      46 ms     the same at full rank          1.2x its time    3x its time
forward by AIC, 20 exact totals                  2,000 x 200      48 ms     the same at full rank          2.0x its time    3x its time
both by AIC, 20 exact totals                     2,000 x 200      63 ms     the same at full rank          1.5x its time    3x its time
fit + printed ``diagnose()``, severe             1,000,000 x 50   273 ms    ``X.T @ X``                    3.4x its time    4x its time
the same with a factor                           1,000,000 x 50   338 ms    ``X.T @ X``                    4.2x its time    4x its time (missed)
the same with powers to centre                   1,000,000 x 50   712 ms    ``X.T @ X``                    8.5x its time    4x its time (missed)
printed ``diagnose``, repeated columns           165 x 1,107      1.0 s     our ridge fit                  59.0x its time   30x its time (missed)
fit and compare OLS, ridge and PCR, 10 folds     1,000,000 x 50   752 ms    ``X.T @ X``                    9.8x its time    8x its time (missed)
fit and compare OLS, ridge and PCR, 10 folds     5,000 x 1,000    23.2 s    our fit                        114.1x its time  60x its time (missed)
compare OLS, leave-one-out                       200,000 x 20     35 ms     our fit                        2.6x its time    6x its time
lasso by 10-fold CV                              100,000 x 100    167 ms    scikit-learn ``LassoCV``       10x faster       15x faster (missed)
lasso by 10-fold CV                              100,000 x 100    167 ms    R ``cv.glmnet``                39x faster       20x faster
lasso by 10-fold CV                              120 x 1,500      276 ms    R ``cv.glmnet``                1.6x its time    no slower (missed)
elastic net by 10-fold CV                        120 x 1,500      471 ms    R ``cv.glmnet``                2.6x its time    no slower (missed)
logistic lasso by 10-fold CV                     40,000 x 45      1.3 s     R ``cv.glmnet``                5.6x faster      5x faster
PLS by 10-fold CV                                100,000 x 100    130 ms    ikpls's fast cross-validation  2.3x faster      2x faster
sparse PCR by 10-fold CV                         30 x 6           69 ms     our OLS fit                    112.4x its time  100x its time (missed)
lasso by CV, ill-conditioned                     2,000 x 200      648 ms    scikit-learn ``LassoCV``       1.2x its time    3x its time
lasso by CV, wide                                60 x 401         58 ms     scikit-learn ``LassoCV``       19x faster       10x faster
best subsets                                     1,000 x 36       532 ms    R ``leaps``                    8.6x faster      5x faster
OLS + importance                                 1,000 x 14       3.4 ms    NumPy loop over subsets        43x faster
importance, given the fit                        1,000 x 14       2.3 ms    the loop, given correlations   63x faster       50x faster
bootstrap, 1,000 draws                           100 x 5          5.1 ms    a NumPy loop with ``lstsq``    3.5x faster      2x faster
bootstrap, 1,000 draws                           100 x 5          5.1 ms    R ``boot`` + ``.lm.fit``       2.9x faster      2x faster
bootstrap, 200 draws                             100,000 x 20     221 ms    a NumPy loop with ``lstsq``    24x faster       2x faster
bootstrap, 200 draws                             100,000 x 20     221 ms    R ``boot`` + ``.lm.fit``       36x faster       2x faster
logit, backward by BIC                           5,000 x 30       244 ms    R ``step``                     19x faster       10x faster
logit, 300 draws                                 5,000 x 30       111 ms    R ``boot`` + ``glm.fit``       35x faster       10x faster
lasso by CV, 200 draws                           60 x 8           1.4 s     R ``boot`` + ``cv.glmnet``     5.8x faster      10x faster (missed)
CR1 tests, 1,000 clusters                        2,000,000 x 25   362 ms    ``X.T @ X``                    4.8x its time    4x its time (missed)
CR2 tests, 10 clusters                           2,000,000 x 25   694 ms    ``X.T @ X``                    9.2x its time    4x its time (missed)
CR2 tests, 1,000 clusters                        2,000,000 x 25   491 ms    ``X.T @ X``                    6.5x its time    4x its time (missed)
CR2 tests, 100,000 clusters                      2,000,000 x 25   926 ms    ``X.T @ X``                    12.3x its time   4x its time (missed)
CR2 tests, 1,000,000 clusters                    2,000,000 x 25   1.4 s     ``X.T @ X``                    18.7x its time   4x its time (missed)
CR2 tests, 200 clusters                          20,000 x 10      10 ms     R ``vcovCL``, HC2              49x faster       2x faster
effects + VIF: 50,000 units, 20 periods          1,000,000 x 10   241 ms    R ``fixest``                   2.7x faster      3x faster (missed)
effects + VIF: the same, in random order         1,000,000 x 10   193 ms    R ``fixest``                   3.2x faster      3x faster
effects + VIF: 100,000 workers, 5,000 firms      1,000,000 x 10   203 ms    R ``fixest``                   24x faster       3x faster
Poisson with effects: 30,000 units, 500 markets  600,000 x 8      680 ms    R ``fixest``                   2.1x faster      3x faster (missed)
logit + VIF                                      500,000 x 40     378 ms    glum, the fit alone            2.9x faster      2x faster
logistic ridge, k chosen                         50,000 x 40      631 ms    R ``cv.glmnet``                30x faster       20x faster
OLS + VIF + COLLIN, in chunks                    50,000,000 x 20  6.6 s     ``X.T @ X`` of each chunk      3.4x its time
the same, Parquet on two workers                 10,000,000 x 20  2.8 s     Dask ``corr()``                6.6x faster
===============================================  ===============  ========  =============================  ===============  ======================

Measured on 2 cores of an AMD EPYC; Python 3.11.7, numpy 2.4.6, pandas 3.1.2, statsmodels 0.15.0,
scikit-learn 1.9.1, R 4.5.3.

The first job's peak extra memory is 0.02 copies of its design, by ``tracemalloc``. With effects it
is at most 1.96 copies of the table. The process that fits 50,000,000 rows peaks at 488 MB resident.

``diagnose`` gives exactly the planted sets of terms in 1,995 of 2,000 random designs (one to four
disjoint dependencies of 2 to 5 terms, mixed units, some factors, 60 to 1,000 rows). It reports a
dependency in 2 of 2,000 tables of independent columns, from 12 x 6 to 1,000 x 30.

Of 964 real tables, 308 have a severe verdict, and 308 of those get a useful step. The largest
estimated error of the 542 suggested fits is 1.00 times that of the fit itself.
