#ifndef ENTRODRAW_H
#define ENTRODRAW_H

/* The C interface, for C99 and later.

   A call that can fail takes an entrodraw_error*, which may be null, and always sets its status. On
   failure a call returns a null handle, a NaN or that status. No exception crosses the interface.
   Threads may share the handles that are passed as const, but not an engine. */

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>
#include <stdint.h>

#include <entrodraw/detail/api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  ENTRODRAW_OK = 0,
  ENTRODRAW_REFUSED = 1,      /* Invalid input, an I/O error, a limit, or cancellation. */
  ENTRODRAW_BAD_ARGUMENT = 2, /* A null pointer, or an invalid code or size. */
  ENTRODRAW_INFEASIBLE = 3,   /* No distribution satisfies the constraints. */
  ENTRODRAW_NO_MEMORY = 4,
  ENTRODRAW_UNEXPECTED = 5 /* Any other C++ exception, such as one from a callback. */
};

typedef struct entrodraw_error {
  int status;
  char message[1020]; /* The cause, the position and a remedy. Empty on success. */
} entrodraw_error;

/* `data` is the pointer that was passed with the function. */
typedef double entrodraw_function(double x, void* data);
typedef double entrodraw_point_function(const double* point, void* data);
/* Sets values[i] to f at point i. The coordinates of each point are contiguous. */
typedef void entrodraw_batch_function(const double* points, size_t count, double* values,
                                      void* data);
typedef double entrodraw_uniform_function(void* data);
/* Returning 0 cancels training. */
typedef int entrodraw_progress_function(const char* stage, size_t evaluations, void* data);

typedef struct entrodraw_constant {
  const char* name;
  double value;
} entrodraw_constant;

/* A variable or a parameter. */
typedef struct entrodraw_range {
  const char* name;
  double lower;
  double upper;
} entrodraw_range;

/* Returns 0 where f is zero and must not be called. */
typedef int entrodraw_cut_function(const double* point, void* data);
/* Sets `output` from `input`: a channel's point from u, or the observables from a point. */
typedef void entrodraw_vector_function(const double* input, double* output, void* data);

/* As entrodraw::channel. Both functions receive `data`. */
typedef struct entrodraw_channel {
  entrodraw_vector_function* decode;
  entrodraw_point_function* density;
  void* data;
} entrodraw_channel;

enum { ENTRODRAW_FULL_UNWEIGHTING = 0, ENTRODRAW_PARTIAL_UNWEIGHTING = 1 };

/* As entrodraw::options. A null pointer, or {0}, selects the defaults. */
typedef struct entrodraw_options {
  double tolerance;
  const entrodraw_constant* constants;
  size_t constant_count;
  const double* points;
  size_t point_count; /* The length of `points`. */
  size_t max_evaluations;
  int threads;
  int thread_safe;
  int is_logarithm; /* The formula or function gives ln f. */
  entrodraw_progress_function* on_progress;
  void* progress_data;
  double max_seconds;
  /* The rest are for several variables. Draws call the cut and the channels, so those functions and
     their data must outlive the sampler. */
  uint64_t seed;
  int unweighting;
  const int* is_integer; /* Null, or a flag for each variable. */
  entrodraw_cut_function* cut;
  void* cut_data;
  const entrodraw_channel* channels;
  size_t channel_count;
  double evaluation_seconds;
  const struct entrodraw_multivariate* warm_start;
} entrodraw_options;

typedef struct entrodraw_integral {
  double value;
  double error;
  double logarithm;
} entrodraw_integral;

typedef struct entrodraw_report {
  double tolerance;
  double error; /* The measured u-error or, for several variables, the misplaced probability. */
  size_t evaluations;
  size_t bytes;
} entrodraw_report;

/* ---- Engines ---- */

typedef struct entrodraw_engine entrodraw_engine;

/* The stream of entrodraw::engine(seed, stream). */
ENTRODRAW_API entrodraw_engine* entrodraw_engine_new(uint64_t seed, uint64_t stream,
                                                     entrodraw_error* error);
/* Draws from the caller's generator, as entrodraw::uniform_source. `bits` may be 0 if unknown. */
ENTRODRAW_API entrodraw_engine* entrodraw_engine_from_uniform(entrodraw_uniform_function* uniform,
                                                              void* data, int bits,
                                                              entrodraw_error* error);
ENTRODRAW_API void entrodraw_engine_free(entrodraw_engine* engine);
/* Uniform numbers strictly between 0 and 1. */
ENTRODRAW_API int entrodraw_engine_fill(entrodraw_engine* engine, double* u, size_t count,
                                        entrodraw_error* error);

/* ---- One variable ---- */

typedef struct entrodraw_distribution entrodraw_distribution;

/* Interpolation laws, numbered as in ENDF. */
enum {
  ENTRODRAW_HISTOGRAM = 1,
  ENTRODRAW_LINEAR = 2,
  ENTRODRAW_LOG_X = 3,
  ENTRODRAW_LOG_Y = 4,
  ENTRODRAW_LOG_LOG = 5
};
/* A law that applies up to point number `end`, counted from 1, as ENDF's NBT and INT. */
typedef struct entrodraw_law_region {
  size_t end;
  int law;
} entrodraw_law_region;
enum { ENTRODRAW_COUNTS = 0, ENTRODRAW_DENSITIES = 1 };

ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_formula(
    const char* formula, double lower, double upper, const entrodraw_options* options,
    entrodraw_error* error);
/* f is called only during this call. */
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_function(
    entrodraw_function* f, void* data, double lower, double upper, const entrodraw_options* options,
    entrodraw_error* error);
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_batch(
    entrodraw_batch_function* f, void* data, double lower, double upper,
    const entrodraw_options* options, entrodraw_error* error);
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_table(
    const double* x, const double* f, size_t count, int interpolation,
    const entrodraw_options* options, entrodraw_error* error);
/* A table with several laws. */
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_regions(
    const double* x, const double* f, size_t count, const entrodraw_law_region* regions,
    size_t region_count, const entrodraw_options* options, entrodraw_error* error);
/* There are count + 1 edges. `kind` is ENTRODRAW_COUNTS or ENTRODRAW_DENSITIES. */
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_bins(
    const double* edges, const double* values, size_t count, int kind,
    const entrodraw_options* options, entrodraw_error* error);
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_lines(const double* x,
                                                                        const double* weights,
                                                                        size_t count,
                                                                        entrodraw_error* error);
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_from_mixture(
    entrodraw_distribution* const* parts, const double* weights, size_t count,
    entrodraw_error* error);
ENTRODRAW_API entrodraw_distribution* entrodraw_distribution_load(const char* path,
                                                                  entrodraw_error* error);
ENTRODRAW_API int entrodraw_distribution_save(const entrodraw_distribution* d, const char* path,
                                              entrodraw_error* error);
ENTRODRAW_API void entrodraw_distribution_free(entrodraw_distribution* d);

ENTRODRAW_API double entrodraw_distribution_draw(const entrodraw_distribution* d,
                                                 entrodraw_engine* engine, entrodraw_error* error);
/* Equivalent to `count` calls of entrodraw_distribution_draw. */
ENTRODRAW_API int entrodraw_distribution_fill(const entrodraw_distribution* d,
                                              entrodraw_engine* engine, double* draws, size_t count,
                                              entrodraw_error* error);
/* The same draws and final engine state, on up to `thread_count` threads; 0 means one per core. An
   engine that wraps your generator uses only the calling thread. */
ENTRODRAW_API int entrodraw_distribution_fill_parallel(const entrodraw_distribution* d,
                                                       entrodraw_engine* engine, double* draws,
                                                       size_t count, unsigned thread_count,
                                                       entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_quantile(const entrodraw_distribution* d, double u,
                                                     entrodraw_error* error);
/* Sets x[i] to the quantile of u[i]. They may be the same array. */
ENTRODRAW_API int entrodraw_distribution_quantiles(const entrodraw_distribution* d, const double* u,
                                                   double* x, size_t count, entrodraw_error* error);
/* These three use the part of the distribution in [lower, upper]. */
ENTRODRAW_API double entrodraw_distribution_draw_in_cut(const entrodraw_distribution* d,
                                                        entrodraw_engine* engine, double lower,
                                                        double upper, entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_quantile_in_cut(const entrodraw_distribution* d,
                                                            double u, double lower, double upper,
                                                            entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_probability(const entrodraw_distribution* d,
                                                        double lower, double upper,
                                                        entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_upper_quantile(const entrodraw_distribution* d,
                                                           double q, entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_cdf(const entrodraw_distribution* d, double x,
                                                entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_upper_cdf(const entrodraw_distribution* d, double x,
                                                      entrodraw_error* error);
ENTRODRAW_API double entrodraw_distribution_pdf(const entrodraw_distribution* d, double x,
                                                entrodraw_error* error);
/* Those four for `count` arguments. The output may be the same array as the input. */
ENTRODRAW_API int entrodraw_distribution_upper_quantiles(const entrodraw_distribution* d,
                                                         const double* q, double* x, size_t count,
                                                         entrodraw_error* error);
ENTRODRAW_API int entrodraw_distribution_cdfs(const entrodraw_distribution* d, const double* x,
                                              double* u, size_t count, entrodraw_error* error);
ENTRODRAW_API int entrodraw_distribution_upper_cdfs(const entrodraw_distribution* d,
                                                    const double* x, double* q, size_t count,
                                                    entrodraw_error* error);
ENTRODRAW_API int entrodraw_distribution_pdfs(const entrodraw_distribution* d, const double* x,
                                              double* f, size_t count, entrodraw_error* error);
ENTRODRAW_API int entrodraw_distribution_integral(const entrodraw_distribution* d,
                                                  entrodraw_integral* integral,
                                                  entrodraw_error* error);
ENTRODRAW_API int entrodraw_distribution_report(const entrodraw_distribution* d,
                                                entrodraw_report* report, entrodraw_error* error);

/* ---- Families ---- */

typedef struct entrodraw_family entrodraw_family;
typedef double entrodraw_family_function(double x, const double* parameters, void* data);

/* A limit of x: a formula in the parameters, or `value` if that is null. */
typedef struct entrodraw_end {
  double value;
  const char* formula;
} entrodraw_end;

enum { ENTRODRAW_AUTOMATIC = 0, ENTRODRAW_INVERSION = 1, ENTRODRAW_REJECTION = 2 };

typedef struct entrodraw_parameter {
  const char* name;
  double lower;
  double upper;
  int is_integer;
} entrodraw_parameter;

/* Start from {0}, and set either `formula` or `function`. */
typedef struct entrodraw_family_definition {
  const char* formula;
  entrodraw_family_function* function;
  void* data;
  entrodraw_end ends[2];
  const entrodraw_parameter* parameters; /* Up to 8, of which 6 may be real. */
  size_t parameter_count;
  /* Each is a parameter's name, and a value of it at which f has a jump, a kink or a peak. */
  const entrodraw_constant* break_points;
  size_t break_point_count;
  int sampling;      /* ENTRODRAW_AUTOMATIC, ENTRODRAW_INVERSION or ENTRODRAW_REJECTION. */
  int keep_callable; /* Whether `function` and `data` outlive the family, which may call it. */
} entrodraw_family_definition;

/* As the fields of entrodraw::family_report. */
typedef struct entrodraw_sampling_report {
  int method; /* ENTRODRAW_INVERSION or ENTRODRAW_REJECTION. */
  int has_table;
  double evaluations_per_draw;
  double fallback_fraction;
} entrodraw_sampling_report;

ENTRODRAW_API entrodraw_family* entrodraw_family_from_definition(
    const entrodraw_family_definition* definition, const entrodraw_options* options,
    entrodraw_error* error);
/* This and the next are shorthands for a definition that has only real parameters. */
ENTRODRAW_API entrodraw_family* entrodraw_family_from_formula(
    const char* formula, const entrodraw_end ends[2], const entrodraw_range* parameters,
    size_t count, const entrodraw_options* options, entrodraw_error* error);
/* f is called only during this call. */
ENTRODRAW_API entrodraw_family* entrodraw_family_from_function(
    entrodraw_family_function* f, void* data, const entrodraw_end ends[2],
    const entrodraw_range* parameters, size_t count, const entrodraw_options* options,
    entrodraw_error* error);
ENTRODRAW_API entrodraw_family* entrodraw_family_load(const char* path, entrodraw_error* error);
/* For a family trained with `keep_callable`. Pass the arguments that training used. */
ENTRODRAW_API entrodraw_family* entrodraw_family_load_with_function(const char* path,
                                                                    entrodraw_family_function* f,
                                                                    void* data, int is_logarithm,
                                                                    entrodraw_error* error);
ENTRODRAW_API int entrodraw_family_save(const entrodraw_family* family, const char* path,
                                        entrodraw_error* error);
ENTRODRAW_API void entrodraw_family_free(entrodraw_family* family);

/* 0 for a null handle. Below, `p` points to this many values for each draw. */
ENTRODRAW_API size_t entrodraw_family_parameter_count(const entrodraw_family* family);
ENTRODRAW_API double entrodraw_family_draw(const entrodraw_family* family, entrodraw_engine* engine,
                                           const double* p, entrodraw_error* error);
ENTRODRAW_API int entrodraw_family_fill(const entrodraw_family* family, entrodraw_engine* engine,
                                        const double* p, double* draws, size_t count,
                                        entrodraw_error* error);
ENTRODRAW_API double entrodraw_family_quantile_at(const entrodraw_family* family, double u,
                                                  const double* p, entrodraw_error* error);
/* Sets x[i] to the quantile of u[i] at the parameters of draw i. */
ENTRODRAW_API int entrodraw_family_quantiles(const entrodraw_family* family, const double* u,
                                             const double* p, double* x, size_t count,
                                             entrodraw_error* error);
/* These two use the part of the distribution in [lower, upper]. */
ENTRODRAW_API double entrodraw_family_draw_in_cut(const entrodraw_family* family,
                                                  entrodraw_engine* engine, double lower,
                                                  double upper, const double* p,
                                                  entrodraw_error* error);
ENTRODRAW_API double entrodraw_family_quantile_in_cut(const entrodraw_family* family, double u,
                                                      double lower, double upper, const double* p,
                                                      entrodraw_error* error);
ENTRODRAW_API double entrodraw_family_cdf_at(const entrodraw_family* family, double x,
                                             const double* p, entrodraw_error* error);
ENTRODRAW_API double entrodraw_family_pdf_at(const entrodraw_family* family, double x,
                                             const double* p, entrodraw_error* error);
ENTRODRAW_API int entrodraw_family_integral_at(const entrodraw_family* family, const double* p,
                                               entrodraw_integral* out, entrodraw_error* error);
ENTRODRAW_API int entrodraw_family_report(const entrodraw_family* family, entrodraw_report* report,
                                          entrodraw_error* error);
ENTRODRAW_API int entrodraw_family_sampling_report(const entrodraw_family* family,
                                                   entrodraw_sampling_report* report,
                                                   entrodraw_error* error);

/* ---- Families of tables ---- */

/* A continuum, discrete lines, or both. Start from {0}. */
typedef struct entrodraw_tabulated_density {
  const double* x;
  const double* f;
  size_t count;
  int law; /* Applies if there are no regions. */
  const entrodraw_law_region* regions;
  size_t region_count;
  const double* line_x;
  const double* line_weights;
  size_t line_count;
  /* If not null, the continuum is a Legendre series, and these are its coefficients from a_1. */
  const double* legendre;
  size_t legendre_order;
  double a0; /* Its integral, which is 1 in ENDF's MF 4. */
} entrodraw_tabulated_density;

/* The rows of a table are its lines and then its points. Start from {0}. */
typedef struct entrodraw_family_table {
  double parameter;
  entrodraw_tabulated_density density;
  size_t row_count;      /* Needed only for the fields below. */
  const double* columns; /* Row i of column j is columns[j * row_count + i]. */
  size_t column_count;
  const entrodraw_tabulated_density* conditionals; /* For a correlated family: y in each row. */
} entrodraw_family_table;

/* Added to an interpolation law for its variant on a unit base, as in ENDF. */
enum { ENTRODRAW_UNIT_BASE = 20 };

/* Start from {0}. */
typedef struct entrodraw_tabulated_definition {
  const entrodraw_family_table* tables;
  size_t table_count;
  int law; /* Between tables. Applies if there are no regions. */
  const entrodraw_law_region* regions;
  size_t region_count;
  const char* name; /* Of the parameter. It may be null. */
  int sampling;     /* ENTRODRAW_INVERSION makes draws monotone, and slower. */
} entrodraw_tabulated_definition;

/* As entrodraw::table_draw. */
typedef struct entrodraw_table_draw {
  double x;
  size_t table;
  int is_line;
  size_t interval;
  double position;
  size_t row;
} entrodraw_table_draw;

ENTRODRAW_API entrodraw_family* entrodraw_family_from_tables(
    const entrodraw_tabulated_definition* definition, const entrodraw_options* options,
    entrodraw_error* error);
ENTRODRAW_API int entrodraw_family_draw_located(const entrodraw_family* family,
                                                entrodraw_engine* engine, double p,
                                                entrodraw_table_draw* draw, entrodraw_error* error);
ENTRODRAW_API double entrodraw_family_interpolate_column(const entrodraw_family* family,
                                                         const entrodraw_table_draw* draw,
                                                         size_t column, entrodraw_error* error);

typedef struct entrodraw_correlated_family entrodraw_correlated_family;

ENTRODRAW_API entrodraw_correlated_family* entrodraw_correlated_family_from_tables(
    const entrodraw_tabulated_definition* definition, const entrodraw_options* options,
    entrodraw_error* error);
ENTRODRAW_API entrodraw_correlated_family* entrodraw_correlated_family_load(const char* path,
                                                                            entrodraw_error* error);
ENTRODRAW_API int entrodraw_correlated_family_save(const entrodraw_correlated_family* family,
                                                   const char* path, entrodraw_error* error);
ENTRODRAW_API void entrodraw_correlated_family_free(entrodraw_correlated_family* family);
/* Sets pairs[2 i] and pairs[2 i + 1] to a draw of x and y at p[i]. */
ENTRODRAW_API int entrodraw_correlated_family_fill(const entrodraw_correlated_family* family,
                                                   entrodraw_engine* engine, const double* p,
                                                   double* pairs, size_t count,
                                                   entrodraw_error* error);
/* The family of x alone, which the caller must free. */
ENTRODRAW_API entrodraw_family* entrodraw_correlated_family_marginal(
    const entrodraw_correlated_family* family, entrodraw_error* error);
ENTRODRAW_API int entrodraw_correlated_family_report(const entrodraw_correlated_family* family,
                                                     entrodraw_report* report,
                                                     entrodraw_error* error);

/* ---- Joint families ---- */

typedef struct entrodraw_joint_family entrodraw_joint_family;

/* The formula of an end may also use the earlier variables. */
typedef struct entrodraw_family_variable {
  const char* name;
  entrodraw_end ends[2];
} entrodraw_family_variable;

/* For two or three variables. It reads the formula, the parameters and the break points of
   `definition`. */
ENTRODRAW_API entrodraw_joint_family* entrodraw_joint_family_from_definition(
    const entrodraw_family_definition* definition, const entrodraw_family_variable* variables,
    size_t count, const entrodraw_options* options, entrodraw_error* error);
ENTRODRAW_API entrodraw_joint_family* entrodraw_joint_family_load(const char* path,
                                                                  entrodraw_error* error);
ENTRODRAW_API int entrodraw_joint_family_save(const entrodraw_joint_family* family,
                                              const char* path, entrodraw_error* error);
ENTRODRAW_API void entrodraw_joint_family_free(entrodraw_joint_family* family);
/* Each is 0 for a null handle. */
ENTRODRAW_API size_t entrodraw_joint_family_dimension(const entrodraw_joint_family* family);
ENTRODRAW_API size_t entrodraw_joint_family_parameter_count(const entrodraw_joint_family* family);
/* `p` and `points` hold the parameters and the variables of one draw after another. */
ENTRODRAW_API int entrodraw_joint_family_fill(const entrodraw_joint_family* family,
                                              entrodraw_engine* engine, const double* p,
                                              double* points, size_t count, entrodraw_error* error);
ENTRODRAW_API int entrodraw_joint_family_report(const entrodraw_joint_family* family,
                                                entrodraw_report* report, entrodraw_error* error);

/* ---- Several variables ---- */

typedef struct entrodraw_multivariate entrodraw_multivariate;

/* As entrodraw::tally. Start from {0}; each call adds to it. */
typedef struct entrodraw_tally {
  uint64_t events;
  uint64_t evaluations;
  uint64_t overweights;
  double overweight_sum;
  double largest_weight;
} entrodraw_tally;

ENTRODRAW_API entrodraw_multivariate* entrodraw_multivariate_from_formula(
    const char* formula, const entrodraw_range* variables, size_t dimension,
    const entrodraw_options* options, entrodraw_error* error);
/* Unweighted draws call f, so f and `data` must outlive the sampler. */
ENTRODRAW_API entrodraw_multivariate* entrodraw_multivariate_from_function(
    entrodraw_point_function* f, void* data, const entrodraw_range* variables, size_t dimension,
    const entrodraw_options* options, entrodraw_error* error);
ENTRODRAW_API entrodraw_multivariate* entrodraw_multivariate_from_batch(
    entrodraw_batch_function* f, void* data, const entrodraw_range* variables, size_t dimension,
    const entrodraw_options* options, entrodraw_error* error);
/* f is null for a model of a formula. Otherwise pass the arguments that training used. */
ENTRODRAW_API entrodraw_multivariate* entrodraw_multivariate_load(const char* path,
                                                                  entrodraw_point_function* f,
                                                                  void* data, int is_logarithm,
                                                                  entrodraw_error* error);
ENTRODRAW_API entrodraw_multivariate* entrodraw_multivariate_load_with_batch(
    const char* path, entrodraw_batch_function* f, void* data, int is_logarithm,
    entrodraw_error* error);
/* For a model with a cut or channels. `options` supplies them, and `is_logarithm`. At most one of
   f and `batch` is set, and neither for a model of a formula. */
ENTRODRAW_API entrodraw_multivariate* entrodraw_multivariate_load_with_options(
    const char* path, entrodraw_point_function* f, entrodraw_batch_function* batch, void* data,
    const entrodraw_options* options, entrodraw_error* error);
ENTRODRAW_API int entrodraw_multivariate_save(const entrodraw_multivariate* m, const char* path,
                                              entrodraw_error* error);
ENTRODRAW_API void entrodraw_multivariate_free(entrodraw_multivariate* m);

/* 0 for a null handle. */
ENTRODRAW_API size_t entrodraw_multivariate_dimension(const entrodraw_multivariate* m);
/* `count` unweighted points, stored contiguously. `tally` may be null. */
ENTRODRAW_API int entrodraw_multivariate_fill(const entrodraw_multivariate* m,
                                              entrodraw_engine* engine, double* points,
                                              size_t count, entrodraw_tally* tally,
                                              entrodraw_error* error);
/* `count` events, and max(1, w) times the sign of f for each. `tally` may be null. */
ENTRODRAW_API int entrodraw_multivariate_fill_events(const entrodraw_multivariate* m,
                                                     entrodraw_engine* engine, double* points,
                                                     double* weights, size_t count,
                                                     entrodraw_tally* tally,
                                                     entrodraw_error* error);
/* Points from the map, without rejection. Point i has the weight f / densities[i]. */
ENTRODRAW_API int entrodraw_multivariate_fill_weighted(const entrodraw_multivariate* m,
                                                       entrodraw_engine* engine, double* points,
                                                       double* densities, size_t count,
                                                       entrodraw_error* error);
ENTRODRAW_API double entrodraw_multivariate_pdf(const entrodraw_multivariate* m,
                                                const double* point, entrodraw_error* error);
ENTRODRAW_API int entrodraw_multivariate_integral(const entrodraw_multivariate* m,
                                                  entrodraw_integral* integral,
                                                  entrodraw_error* error);
ENTRODRAW_API int entrodraw_multivariate_report(const entrodraw_multivariate* m,
                                                entrodraw_report* report, entrodraw_error* error);
/* These map between the unit cube and the box, and return the map's density. */
ENTRODRAW_API double entrodraw_multivariate_decode(const entrodraw_multivariate* m, const double* u,
                                                   double* point, entrodraw_error* error);
ENTRODRAW_API double entrodraw_multivariate_encode(const entrodraw_multivariate* m,
                                                   const double* point, double* u,
                                                   entrodraw_error* error);
/* New estimates of the integrals of f times each of `count` observables. If `observables` is null,
   `count` must be 1, and the result is the integral of f. */
ENTRODRAW_API int entrodraw_multivariate_integrate(const entrodraw_multivariate* m,
                                                   entrodraw_engine* engine, size_t evaluations,
                                                   entrodraw_vector_function* observables,
                                                   void* data, entrodraw_integral* integrals,
                                                   size_t count, entrodraw_error* error);

/* As entrodraw::integrate: the integral of f, which may be negative, over 1 to 64 variables. */
ENTRODRAW_API int entrodraw_integrate_formula(const char* formula, const entrodraw_range* variables,
                                              size_t dimension, const entrodraw_options* options,
                                              entrodraw_integral* integral, entrodraw_error* error);
ENTRODRAW_API int entrodraw_integrate_function(entrodraw_point_function* f, void* data,
                                               const entrodraw_range* variables, size_t dimension,
                                               const entrodraw_options* options,
                                               entrodraw_integral* integral,
                                               entrodraw_error* error);

/* ---- Maximum entropy over discrete states ---- */

typedef struct entrodraw_maxent entrodraw_maxent;

/* The average of `values`, one for each state, lies in [lower, upper]. With sigma above 0, lower
   must equal upper, and is a measurement with that error bar. */
typedef struct entrodraw_constraint {
  const double* values;
  double lower;
  double upper;
  double sigma;
} entrodraw_constraint;

/* `prior` is null, or a weight for each state. */
ENTRODRAW_API entrodraw_maxent* entrodraw_maxent_solve(size_t states,
                                                       const entrodraw_constraint* constraints,
                                                       size_t constraint_count, const double* prior,
                                                       entrodraw_error* error);
ENTRODRAW_API entrodraw_maxent* entrodraw_maxent_load(const char* path, entrodraw_error* error);
ENTRODRAW_API int entrodraw_maxent_save(const entrodraw_maxent* m, const char* path,
                                        entrodraw_error* error);
ENTRODRAW_API void entrodraw_maxent_free(entrodraw_maxent* m);

/* The handle owns these arrays. `count`, which may be null, receives their length. */
ENTRODRAW_API const double* entrodraw_maxent_probabilities(const entrodraw_maxent* m,
                                                           size_t* count);
ENTRODRAW_API const double* entrodraw_maxent_multipliers(const entrodraw_maxent* m, size_t* count);
ENTRODRAW_API double entrodraw_maxent_entropy(const entrodraw_maxent* m, entrodraw_error* error);
/* Draws states, which are numbered from `first`: usually 0 in C and 1 in Fortran. */
ENTRODRAW_API int entrodraw_maxent_fill(const entrodraw_maxent* m, entrodraw_engine* engine,
                                        int32_t first, int32_t* states, size_t count,
                                        entrodraw_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */
#endif
