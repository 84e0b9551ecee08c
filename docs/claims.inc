=========  ==============================  ===========================================================  ========  =======  =========
topic      claim                           setting                                                      usual     safer    samples
=========  ==============================  ===========================================================  ========  =======  =========
ols        covers x1                       12 rows                                                      95.4%              500
ols        joint test rejects              12 rows                                                      5.4%               500
ols        covers x1                       5,000 rows                                                   94.2%              500
ols        covers g[T.rare]                a level with 3 of 51 rows                                    95.6%              500
ols        overall F rejects               15 rows, 5 predictors                                        5.8%               500
ols        ``anova`` rejects               a level with 2 of 30 rows                                    4.2%               500
ols        covers x1                       a true restriction, 12 rows                                  96.2%              500
ols        covers x1                       HC1, 20 rows of unequal variance                             86.8%     93.6%    500
ols        joint test rejects              HC1, 20 rows of unequal variance                             16.2%     5.6%     500
effects    covers x1                       one effect, groups of 2                                      95.8%              500
effects    covers x1                       two effects, 6 by 5                                          94.4%              500
effects    covers x1                       three effects, 80 rows                                       93.8%              500
effects    joint test rejects              three effects, 80 rows                                       3.8%               500
clusters   covers x1                       CR2, 6 clusters                                              94.8%              500
clusters   joint test rejects              CR2, 6 clusters                                              2.8%               500
clusters   covers x1                       CR2, 12 of 5 to 100 rows                                     94.4%              500
clusters   joint test rejects              CR2, 12 of 5 to 100 rows                                     2.6%               500
clusters   covers x1                       CR1, the same                                                80.2%     96.0%    500
clusters   joint test rejects              CR1, the same                                                32.4%     1.4%     500
clusters   covers x1                       two ways, 6 by 6                                             84.6%     98.8%    500
clusters   joint test rejects              two ways, 6 by 6                                             30.2%     0.0%     500
clusters   covers x1                       two ways, 40 by 30                                           92.4%              500
clusters   a zero gets a star              two ways, 8 by 8                                             14.0%     4.0%     500
weights    covers x1                       sampling weights, 1,000 rows, spread 0.5                     93.0%              500
weights    covers x1                       sampling weights, 200 rows, spread 2                         81.1%     92.0%    1,000
weights    joint test rejects              sampling weights, 200 rows, spread 2                         25.0%     6.4%     1,000
weights    covers x1                       sampling weights, 20 clusters, spread 1.5                    94.0%              500
weights    covers x1                       sampling weights, logit, 200 rows, spread 2                  83.6%     94.8%    500
weights    rejects a true restriction      sampling weights, 100 rows, spread 1.5                       16.2%     8.8%     500
weights    covers x1                       frequency weights, 100 copies                                92.2%              500
time       covers x1                       HAC, 100 periods, rho 0.7                                    86.8%     95.6%    500
time       joint test rejects              HAC, 100 periods, rho 0.7                                    23.4%     5.6%     500
time       covers x1                       HAC, 50 periods with a trend, rho 0.5                        80.0%     94.8%    500
time       covers x1                       HAC, 8 units of 15, rho 0.7                                  85.0%     94.8%    500
time       covers x1                       classical errors, 60 periods, rho 0.7 (an assumption fails)  73.8%              500
time       covers lag(y)                   one series of 40, rho 0.5                                    93.6%              500
time       covers lag(y)                   one series of 40 and a trend, rho 1 (an assumption fails)    71.2%              500
time       covers lag(y)                   effects for 200 units of 6, rho 0.5                          0.0%      99.8%    500
time       covers lag(y)                   effects for 20 units of 30, rho 0.9                          61.2%     98.4%    500
time       covers x1                       effects for 500 units of 6, rho 0.9                          35.7%     99.7%    300
glm        covers x1                       logit, 40 rows                                               95.4%              499
glm        joint test rejects              logit, 40 rows                                               3.0%               500
glm        covers x1                       logit, about 9 events in 300 rows                            96.4%              500
glm        covers x1                       logit, 20 predictors on 200 rows                             91.6%     97.2%    500
glm        covers x1                       logit, 40 predictors on 200 rows, slope 2                    59.2%     100.0%   500
glm        covers x1                       Firth, the same                                              98.0%              100
glm        covers x1                       Firth, 20 rows, slope 3                                      95.3%              300
glm        covers x1                       logit, 100 rows, with a level that separates                 94.3%              300
glm        covers a probability            logit, 60 rows                                               95.4%              500
glm        covers x1                       Poisson, 15 rows                                             93.8%              500
glm        covers x1                       Poisson, overdispersed, 100 rows (an assumption fails)       72.4%              500
glm        covers x1                       the same with HC3, as advised                                93.4%              500
glm        covers x1                       Gaussian, 8 rows                                             90.8%     95.4%    500
glm        joint test rejects              Gaussian, 8 rows                                             12.6%     5.2%     500
glm        covers x1                       Gamma, 12 rows                                               86.6%     91.0%    500
glm        joint test rejects              Gamma, 12 rows                                               10.8%     4.4%     500
shrinkage  covers a new mean               least squares, 40 rows                                       95.2%              500
shrinkage  covers a new response           least squares, 40 rows                                       96.0%              500
shrinkage  covers a new mean               ridge, k = 0.3                                               97.2%              500
shrinkage  covers a new mean               PCR by cross-validation                                      93.2%              500
shrinkage  covers a new response           PCR, 1 component                                             99.4%              500
shrinkage  a component's test rejects      PCR, 2 components                                            4.6%               500
shrinkage  a component's test rejects      PCR by cross-validation                                      withheld           100
bootstrap  covers x1                       12 rows                                                      93.2%     96.6%    500
bootstrap  covers g[T.rare]                a level with 3 of 51 rows                                    83.0%     96.7%    300
bootstrap  covers x1                       6 clusters                                                   88.0%     94.4%    500
bootstrap  covers x1                       60 periods, rho 0.7                                          85.0%     94.2%    500
bootstrap  covers x1                       logit, 60 rows                                               87.5%     99.5%    200
bootstrap  covers x1                       ridge, k = 0.3                                               7.0%      97.3%    300
bootstrap  covers x1                       after BIC, slope 0.3                                         92.5%     97.0%    200
bootstrap  settles the sign of a zero      6 clusters                                                   12.2%     4.4%     500
bootstrap  settles the sign of a zero      ridge, k = 0.3                                               73.7%     4.3%     300
selection  covers x1                       after selection by VIF                                       15.5%     94.5%    220
selection  covers x1                       after BIC, x1 kept                                           49.4%     94.6%    500
selection  covers x1                       after leaving out x2                                         91.2%     95.0%    500
advice     a step finds a false effect     a confounder, 60 rows                                        3.0%               300
advice     a step finds a false effect     a confounder, 5,000 rows                                     4.7%               300
advice     a step finds a false effect     a confounder in a logit, 200 rows                            6.7%               300
advice     a step finds a false effect     dummies for 20 units                                         3.0%               300
advice     a step finds a false effect     noise about a trend                                          5.3%               300
advice     a step finds a false effect     a trend, with rho 0.5 (an assumption fails)                  12.7%     11.3%    300
advice     a step finds a false effect     random walks with drift (an assumption fails)                57.3%     4.7%     300
other      covers the exact share          ``importance``, 200 orders, 1.96 se                          95.0%              500
other      Farrar-Glauber rejects          15 rows, 4 columns                                           6.6%               500
other      Farrar-Glauber rejects          50 rows, 20 columns                                          6.0%               500
other      Farrar-Glauber rejects          4 random walks of 50 (an assumption fails)                   99.2%              500
other      ``compare`` finds a clear lead  two equally good models, 100 rows                            4.4%               500
other      covers an estimable move        20 rows                                                      94.3%              490
=========  ==============================  ===========================================================  ========  =======  =========
