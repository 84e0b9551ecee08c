===========================================  ===============  ========  ============================  =============  ===================
job                                          size             mcdiag    peer                          ratio          goal
===========================================  ===============  ========  ============================  =============  ===================
OLS + VIF + COLLIN                           1,000,000 x 50   91 ms     ``X.T @ X``                   1.5x its time  2x its time
OLS + VIF + COLLIN                           1,000,000 x 50   91 ms     ``smf.ols().fit()``           45x faster     30x faster
OLS + VIF + COLLIN                           1,000,000 x 50   91 ms     R ``lm`` + ``vif``            29x faster     15x faster
``mc.vif(frame)``                            1,000,000 x 50   105 ms    ``inv(corrcoef(X))``          1.3x faster    no slower
the same, condition number 1e7               1,000,000 x 50   138 ms    ``X.T @ X``                   2.3x its time  4x its time
the same: factor, power, product, gaps       500,000 x 40     65 ms     ``smf.ols().fit()``           34x faster     25x faster
fit                                          13 x 4           0.4 ms    ``smf.ols().fit()``           9.4x faster    5x faster
fit + printed summary                        13 x 4           1.8 ms    statsmodels, with a VIF loop  3.9x faster    2x faster
ridge, k by LOO                              100,000 x 100    81 ms     ``RidgeCV``, 100 values       58x faster     50x faster
ridge, k by GCV                              100,000 x 100    30 ms     R ``lm.ridge``, 100 values    31x faster     40x faster (missed)
ridge, k by GCV                              100,000 x 100    30 ms     ``X.T @ X``                   1.2x its time
PCR, 10-fold CV                              100,000 x 100    81 ms     R ``pls::pcr``                312x faster    200x faster
sparse PCA, 5 components, by penalty         1,000 x 100      22 ms     R ``spca``                    57x faster     5x faster
sparse PCA, 5 components, by nonzero         1,000 x 100      29 ms     R ``spca``                    10x faster     5x faster
VIF elimination, 317 steps                   5,000 x 500      74 ms     NumPy, re-inverting           11x faster     5x faster
wide ridge                                   200 x 20,000     74 ms     scikit-learn, bare array      1.8x faster    3x its time
wide PCR, 10 components                      200 x 20,000     83 ms     scikit-learn, bare array      3.8x faster    3x its time
effects + VIF: 50,000 units, 20 periods      1,000,000 x 10   134 ms    R ``fixest``                  3.3x faster    3x faster
effects + VIF: 100,000 workers, 5,000 firms  1,000,000 x 10   134 ms    R ``fixest``                  27x faster     3x faster
logit + VIF                                  500,000 x 40     237 ms    glum, the fit alone           5.2x faster    2x faster
logistic ridge, k chosen                     50,000 x 40      336 ms    R ``cv.glmnet``               30x faster     20x faster
OLS + VIF + COLLIN, in chunks                50,000,000 x 20  3.9 s     ``X.T @ X`` of each chunk     2.2x its time
the same, Parquet on two workers             10,000,000 x 20  2.2 s     Dask ``corr()``               6.0x faster
===========================================  ===============  ========  ============================  =============  ===================

Measured on 2 cores of an AMD EPYC; Python 3.11.7, numpy 2.4.6, pandas 3.1.2, statsmodels 0.15.0,
scikit-learn 1.9.1, R 4.5.3.

The first job's peak extra memory is 1.03 copies of its design, by ``tracemalloc``. With effects it
is at most 1.53 copies of the table. The process that fits 50,000,000 rows peaks at 480 MB resident.

``diagnose`` gives exactly the planted sets of terms in 1,995 of 2,000 random designs (one to four
disjoint dependencies of 2 to 5 terms, mixed units, some factors, 60 to 1,000 rows). It reports a
dependency in 2 of 2,000 tables of independent columns, from 12 x 6 to 1,000 x 30.
