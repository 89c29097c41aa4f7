#include "run/network.h"

#include "run/independent.h"
#include "run/mailboxes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_LEGS = 2048, SHOWS_START = -2, STARTS = -1, SENDING_GROUPS = 1024 };
// What a rank tells the others after each window.
enum { LOG_IS_FULL = 1, HAS_FAILED = 2, IS_LOST = 4 };

struct Network {
    Schedule *schedule;
    DeviceWires wires;
    Mailboxes boxes;
    Kernel *sender; // of a team's spikes
    int turn;
    int64_t ends[MAX_LEGS]; // of the windows that are queued
    size_t legs;
    Stop stop;
};

double network_bytes(const Plan *plan, KernelShape shape, const Wires *wires, int64_t elements, double *largest)
{
    double wire_bytes = (double)wires->words * sizeof(uint32_t);
    double copies = (double)elements / (double)plan->experiment->populations.items[0].count;
    double mail_bytes = (double)mail_of(plan, shape).end * copies * sizeof(uint32_t);
    *largest = fmax(*largest, fmax(wire_bytes, mail_bytes));
    return wire_bytes + mail_bytes;
}

Network *network_new(Schedule *schedule, const Wires *wires)
{
    Device *device = schedule->device;
    Network *network = NEW(schedule->arena, Network);
    network->schedule = schedule;
    network->sender = schedule->share.team ? device_kernel(device, "send_posted") : NULL;
    network->wires = (DeviceWires){schedule, wires, device_buffer(device, wires->words * sizeof(uint32_t))};
    wires_upload(wires, device, network->wires.buffer);
    open_mailboxes(&network->boxes, schedule, wires);
    return network;
}

DeviceWires network_wires(const Network *network)
{
    return network->wires;
}

// NET_PARAMETERS of kernels/network.cl.
static void add_net(Arguments *arguments, const Network *network)
{
    ADD_ARGUMENTS(arguments, BUFFER_ARGUMENT(network->wires.buffer), BUFFER_ARGUMENT(network->boxes.buffer),
                  VALUE_ARGUMENT(uint64_t, network->schedule->shape.circuit.mark_words));
}

static void enqueue(const Network *network, Kernel *kernel, int64_t groups, const Arguments *arguments)
{
    size_t crew = (size_t)network->schedule->shape.crewing.crew;
    if (groups)
        device_enqueue(network->schedule->device, kernel,
                       (KernelCall){(size_t)groups * crew, crew, arguments->arguments, arguments->count});
}

// In a window.
static int launches_of(const Network *network)
{
    return network->boxes.mail.whole ? 1 : (int)network->schedule->plan->network->phases;
}

static void launch(Network *network, int64_t from, int64_t to, int phase)
{
    Schedule *schedule = network->schedule;
    const Experiment *experiment = schedule->experiment;
    bool ends_step = phase == STARTS || phase + 1 == launches_of(network);
    bool samples = phase < 0 || rows_through(experiment, schedule->recording, from) <
                                    rows_through(experiment, schedule->recording, to);
    Copies copies = copies_in(schedule->part);
    Arguments arguments;
    begin_arguments(&arguments, schedule, samples && ends_step ? USES_SAMPLES | USES_PARTIALS : 0);
    add_net(&arguments, network);
    ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(uint32_t, schedule->share.first),
                  VALUE_ARGUMENT(uint32_t, event_log_threshold(schedule->log)), VALUE_ARGUMENT(int32_t, network->turn),
                  VALUE_ARGUMENT(uint32_t, network->legs), VALUE_ARGUMENT(int32_t, phase),
                  VALUE_ARGUMENT(int64_t, from));
    add_sampling(&arguments, schedule, from, to);
    ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(float, ends_step ? closing_weight(experiment, to) : 0));
    network->turn = 1 - network->turn;
    enqueue(network, schedule->advance[experiment->method], (copies.end - copies.first) * network->boxes.mail.groups,
            &arguments);
}

// Of this rank.
static void wait_for_legs(Network *network)
{
    Schedule *schedule = network->schedule;
    LaunchStatus status = schedule_status(schedule);
    uint32_t halt = MAX(status.halts[0], status.halts[1]);
    network->stop =
        (Stop){status.busy ? network->stop.step : network->ends[(halt ? halt : network->legs) - 1], status.logged,
               status.logged > event_log_threshold(schedule->log), !status.busy, status.failures > 0 && !status.busy};
    network->legs = 0;
    if (halt)
        device_fill(schedule->device, schedule->status, 0, offsetof(LaunchStatus, halts), sizeof status.halts);
    if (status.busy)
        device_fill(schedule->device, schedule->status, 0, offsetof(LaunchStatus, busy), sizeof status.busy);
}

// A lone work-item has a plane of the mail to itself.
static void send_posted(Network *network, uint32_t spikes, int64_t first_step)
{
    Crewing crewing = network->schedule->shape.crewing;
    Arguments arguments = {.count = 0};
    add_net(&arguments, network);
    ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(uint32_t, copies_in(network->schedule->part).first),
                  VALUE_ARGUMENT(uint32_t, spikes), VALUE_ARGUMENT(uint32_t, first_step));
    int64_t most = crewing.crew == 1 ? network->boxes.mail.groups : SENDING_GROUPS;
    enqueue(network, network->sender, MIN(divide_rounding_up(spikes, crewing.crew / crewing.team), most), &arguments);
}

// Ends a team's window, whose first spikes can be of this step. Gives whether all can go on without the host's loop.
static bool meet(Network *network, int64_t first_step)
{
    Schedule *schedule = network->schedule;
    Stop *stop = &network->stop;
    wait_for_legs(network);
    News news =
        exchange_spikes(&network->boxes, (stop->must_empty_log ? LOG_IS_FULL : 0) | (stop->failed ? HAS_FAILED : 0) |
                                             (device_ok(schedule->device) ? 0 : IS_LOST));
    send_posted(network, news.spikes, first_step);
    stop->must_empty_log = news.flags & LOG_IS_FULL;
    stop->failed = news.flags & HAS_FAILED;
    return !news.flags && team_ok(schedule->share.team);
}

// The launch leaves what its cells show at this moment, in so many rows.
static void launch_and_show(Network *network, int64_t from, int64_t to, int phase, int64_t moment, int64_t rows)
{
    launch(network, from, to, phase);
    if (network->schedule->share.team && network->schedule->plan->network->shown.count)
        exchange_shown(&network->boxes, moment, rows);
}

void network_start(Network *network)
{
    empty_mailboxes(&network->boxes);
    renew_synapses(network->wires);
    network->stop = (Stop){0};
    network->ends[0] = 0;
    network->legs = 1;
    if (network->schedule->plan->network->shown.count)
        launch_and_show(network, 0, 0, SHOWS_START, 0, network->boxes.mail.shown_rows);
    launch_and_show(network, 0, 0, STARTS, 0, 1);
    if (network->schedule->share.team)
        meet(network, 0);
    else
        wait_for_legs(network);
}

void network_save(Network *network, Snapshot *snapshot)
{
    save_mail(&network->boxes, snapshot);
    save_synapses(network->wires, snapshot);
}

bool network_resume(Network *network, const Snapshot *snapshot)
{
    network->stop = (Stop){snapshot->place.step, .is_level = true};
    network->legs = 0;
    return restore_mail(&network->boxes, snapshot) && restore_synapses(network->wires, snapshot);
}

int64_t network_advance(Network *network, int64_t to)
{
    const Schedule *schedule = network->schedule;
    int phases = launches_of(network);
    int64_t windows = 0;
    for (int64_t step = network->stop.step, end = 0; step < to && windows < MAX_LEGS; step = end) {
        end = network->boxes.mail.whole ? to : MIN(step + schedule->shape.crewing.window, to);
        network->ends[network->legs++] = end;
        for (int phase = 0; phase < phases; phase++)
            launch_and_show(network, step, end, phase, step * phases + phase + 1, 1);
        windows++;
        if (schedule->share.team && !meet(network, step + 1))
            break;
    }
    device_flush(schedule->device);
    return windows * phases;
}

int64_t network_catch_up(Network *network)
{
    return network_advance(network, network->ends[0]);
}

Stop network_wait(Network *network)
{
    if (network->legs)
        wait_for_legs(network);
    return network->stop;
}

Stop network_last_stop(const Network *network)
{
    return network->stop;
}

typedef struct {
    Failure failure;
    int64_t place;
} FailedPlace;

static void keep_sooner(FailedPlace *soonest, FailedPlace other)
{
    *soonest = other.failure.time < soonest->failure.time ? other : *soonest;
}

int64_t network_failed_place(Network *network, Failure *failure)
{
    enum { AT_ONCE = 4096 };
    Failure failures[AT_ONCE] = {0};
    Schedule *schedule = network->schedule;
    int64_t end = schedule->part.first + schedule->share.first + schedule->share.count;
    FailedPlace soonest = {{INFINITY}};
    for (int64_t first = end - schedule->share.count; first < end && device_ok(schedule->device); first += AT_ONCE) {
        independent_read_failures(schedule, first, MIN(AT_ONCE, end - first), failures);
        for (int64_t i = 0; i < MIN(AT_ONCE, end - first); i++)
            keep_sooner(&soonest, (FailedPlace){failures[i], first + i});
    }
    Letter all = team_gather(schedule->share.team, &soonest, sizeof soonest, true);
    const FailedPlace *ranks = all.bytes;
    soonest = all.size ? ranks[0] : soonest;
    for (size_t rank = 1; rank < all.size / sizeof soonest; rank++)
        keep_sooner(&soonest, ranks[rank]);
    free(all.bytes);
    *failure = soonest.failure;
    return soonest.place;
}
