// What a run file asks for, with every default filled in. It does not change once it is read.
#pragma once

#include "base/number.h"
#include "model/model.h"

typedef enum { METHOD_EULER, METHOD_HEUN, METHOD_RK4, METHOD_COUNT } Method;

typedef struct {
    const char *name;
    Span where;
} Name;

typedef struct {
    Name target;
    const Expr *value;
} NewValue;

typedef LIST(NewValue) NewValues;

typedef struct {
    Name target;
    int64_t count;
    const double *values; // NULL for a range
    double from;
    double to;
    bool logarithmic;
    int64_t repeats; // sweep points from one of its values to the next
} SweepAxis;

typedef struct {
    int64_t count;
    const int64_t *listed; // NULL for a range
    int64_t first;
    int64_t step;
} ElementChoice;

// Rows are at first_step, then `every` steps apart, and at the run's last step.
typedef struct {
    bool enabled;
    Span where;
    LIST(Name) variables;
    ElementChoice elements;
    int64_t first_step;
    int64_t every;
    int64_t rows;
} Recording;

typedef struct {
    Model model;
    const Source *model_file; // or NULL
    const char *model_copy;   // that file's name among the results
    const char *equations;    // or NULL
    int64_t count;            // in each copy
    NewValues set;
    Recording recording;
} Population;

typedef struct {
    const char *name;
    LIST(Population) populations;
    Model parameters;
    Map parameters_in_settings; // those that a setting such as `count` used
    double duration;
    double dt;
    int64_t steps;
    Method method;
    Precision precision;
    uint64_t seed;
    LIST(SweepAxis) sweep;
    int64_t trials;
    int64_t copies; // sweep points times trials
    Name device;
    Name size; // the setting that does most to make the run large
} Experiment;

// Where an element, numbered through all copies, belongs.
typedef struct {
    int64_t point;
    int64_t trial;
    int64_t index;
} ElementPlace;

// `path` is a run file, a model file or a bundled model's name. NULL once the mistakes are reported.
const Experiment *read_experiment(Arena *arena, const char *path, StringList overrides, Diagnostics *diagnostics);
// A run file that repeats the experiment when it stands beside the copies of its models.
void write_experiment(Text *out, const Experiment *experiment);
void describe_settings(Text *out);

const char *method_name(Method method);
double sweep_value(const SweepAxis *axis, int64_t point);
int64_t chosen_element(const ElementChoice *choice, int64_t position);
ElementPlace element_place(const Experiment *experiment, const Population *population, int64_t element);
int64_t element_count(const Experiment *experiment, const Population *population);
double step_time(const Experiment *experiment, int64_t step);
int64_t row_step(const Experiment *experiment, const Recording *recording, int64_t row);
// The rows at steps up to and including this one.
int64_t rows_through(const Experiment *experiment, const Recording *recording, int64_t step);
