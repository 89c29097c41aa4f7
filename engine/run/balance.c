#include "run/balance.h"

#include "run/shape.h"

#include <math.h>
#include <sys/param.h>

enum { GPU_FILL = 512, USUAL_TRIES = 1000, HALVINGS = 50, MANY = 1 << 30 };
// The guess of a step's time allows for the weakest of cards.
static const double GPU_HOPE = 8;

Pace guess_pace(const Plan *plan, const DeviceInfo *device)
{
    const Experiment *experiment = plan->experiment;
    double steps = controls_error(experiment) ? USUAL_TRIES : (double)experiment->steps;
    double rate = MANY / (steps * guess_step_seconds(plan, experiment->method, MANY, device));
    int lanes = device->is_gpu ? GPU_FILL : MAX(device->vector_width[experiment->precision], 1);
    return (Pace){device->is_gpu ? GPU_HOPE * rate : rate, (double)lanes * device->compute_units};
}

double pace_seconds(Pace pace, int64_t elements)
{
    return fmax((double)elements, pace.fill) / pace.rate;
}

int64_t pace_elements(Pace pace, double seconds, int64_t unit)
{
    double elements = seconds * pace.rate * (1 + 1e-9);
    return elements < pace.fill ? 0 : (int64_t)fmin(elements / (double)unit, 0x1p52 / (double)unit) * unit;
}

double shared_seconds(Paces paces, int64_t elements, int64_t unit)
{
    double enough = INFINITY;
    double too_few = 0;
    FOR_EACH(pace, paces)
        enough = fmin(enough, pace_seconds(*pace, elements));
    for (int i = 0; i < HALVINGS; i++) {
        double seconds = (enough + too_few) / 2;
        double taken = 0;
        FOR_EACH(pace, paces)
            taken += (double)pace_elements(*pace, seconds, unit);
        *(taken >= (double)elements ? &enough : &too_few) = seconds;
    }
    return enough;
}
