#ifndef ENTRODRAW_DISCRETE_H
#define ENTRODRAW_DISCRETE_H

/* The C interface to distributions and families over integers. It follows the conventions of
   entrodraw.h. A call that returns an integer gives ENTRODRAW_INVALID_INTEGER on failure. */

/* NOLINTBEGIN(modernize-*) */
#include <entrodraw/entrodraw.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ENTRODRAW_INVALID_INTEGER INT64_MIN

/* ---- Integers ---- */

typedef struct entrodraw_discrete entrodraw_discrete;

/* The range includes its ends, which may be infinite. */
ENTRODRAW_API entrodraw_discrete* entrodraw_discrete_from_formula(const char* formula, double lower,
                                                                  double upper,
                                                                  const entrodraw_options* options,
                                                                  entrodraw_error* error);
/* f is called only during this call, and only at integers. */
ENTRODRAW_API entrodraw_discrete* entrodraw_discrete_from_function(entrodraw_function* f,
                                                                   void* data, double lower,
                                                                   double upper,
                                                                   const entrodraw_options* options,
                                                                   entrodraw_error* error);
/* weights[i] is the weight of the integer first + i. */
ENTRODRAW_API entrodraw_discrete* entrodraw_discrete_from_weights(const double* weights,
                                                                  size_t count, int64_t first,
                                                                  entrodraw_error* error);
ENTRODRAW_API entrodraw_discrete* entrodraw_discrete_load(const char* path, entrodraw_error* error);
ENTRODRAW_API int entrodraw_discrete_save(const entrodraw_discrete* d, const char* path,
                                          entrodraw_error* error);
ENTRODRAW_API void entrodraw_discrete_free(entrodraw_discrete* d);

ENTRODRAW_API int64_t entrodraw_discrete_draw(const entrodraw_discrete* d, entrodraw_engine* engine,
                                              entrodraw_error* error);
ENTRODRAW_API int entrodraw_discrete_fill(const entrodraw_discrete* d, entrodraw_engine* engine,
                                          int64_t* draws, size_t count, entrodraw_error* error);
ENTRODRAW_API int64_t entrodraw_discrete_quantile(const entrodraw_discrete* d, double u,
                                                  entrodraw_error* error);
ENTRODRAW_API double entrodraw_discrete_cdf(const entrodraw_discrete* d, int64_t n,
                                            entrodraw_error* error);
ENTRODRAW_API double entrodraw_discrete_upper_cdf(const entrodraw_discrete* d, int64_t n,
                                                  entrodraw_error* error);
ENTRODRAW_API double entrodraw_discrete_pmf(const entrodraw_discrete* d, int64_t n,
                                            entrodraw_error* error);
ENTRODRAW_API int entrodraw_discrete_report(const entrodraw_discrete* d, entrodraw_report* report,
                                            entrodraw_error* error);

/* ---- Families over integers ---- */

typedef struct entrodraw_discrete_family entrodraw_discrete_family;

ENTRODRAW_API entrodraw_discrete_family* entrodraw_discrete_family_from_definition(
    const entrodraw_family_definition* definition, const entrodraw_options* options,
    entrodraw_error* error);
/* A choice of k from 0 to choice_count - 1, whose weight at grid[i] is
   weights[i * choice_count + k]. `interpolation` is a law such as ENTRODRAW_LINEAR. */
ENTRODRAW_API entrodraw_discrete_family* entrodraw_discrete_family_from_weights(
    const double* grid, size_t point_count, const double* weights, size_t choice_count,
    int interpolation, entrodraw_error* error);
ENTRODRAW_API entrodraw_discrete_family* entrodraw_discrete_family_load(const char* path,
                                                                        entrodraw_error* error);
/* For a family trained with `keep_callable`. Pass the arguments that training used. */
ENTRODRAW_API entrodraw_discrete_family* entrodraw_discrete_family_load_with_definition(
    const char* path, const entrodraw_family_definition* definition,
    const entrodraw_options* options, entrodraw_error* error);
ENTRODRAW_API int entrodraw_discrete_family_save(const entrodraw_discrete_family* family,
                                                 const char* path, entrodraw_error* error);
ENTRODRAW_API void entrodraw_discrete_family_free(entrodraw_discrete_family* family);

/* 0 for a null handle. Below, `p` points to this many values for each draw. */
ENTRODRAW_API size_t
entrodraw_discrete_family_parameter_count(const entrodraw_discrete_family* family);
ENTRODRAW_API int64_t entrodraw_discrete_family_draw(const entrodraw_discrete_family* family,
                                                     entrodraw_engine* engine, const double* p,
                                                     entrodraw_error* error);
ENTRODRAW_API int entrodraw_discrete_family_fill(const entrodraw_discrete_family* family,
                                                 entrodraw_engine* engine, const double* p,
                                                 int64_t* draws, size_t count,
                                                 entrodraw_error* error);
ENTRODRAW_API int64_t entrodraw_discrete_family_quantile(const entrodraw_discrete_family* family,
                                                         double u, const double* p,
                                                         entrodraw_error* error);
ENTRODRAW_API double entrodraw_discrete_family_cdf(const entrodraw_discrete_family* family,
                                                   int64_t n, const double* p,
                                                   entrodraw_error* error);
ENTRODRAW_API double entrodraw_discrete_family_pmf(const entrodraw_discrete_family* family,
                                                   int64_t n, const double* p,
                                                   entrodraw_error* error);
/* 1 if some weight is positive at `p`. 0 if none is, or on failure. */
ENTRODRAW_API int entrodraw_discrete_family_can_draw(const entrodraw_discrete_family* family,
                                                     const double* p, entrodraw_error* error);
ENTRODRAW_API int entrodraw_discrete_family_report(const entrodraw_discrete_family* family,
                                                   entrodraw_report* report,
                                                   entrodraw_error* error);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */
#endif
