#include "run/halos.h"

#include <sys/param.h>

struct Halos {
    Schedule *schedule;
    Slab slab;
    Buffer *shown;
    Kernel *kernel;
    size_t cell_bytes;
    Buffer *message; // the cells below, then those above
    char *bytes;
    bool is_sent;
};

static size_t bytes_of(const Halos *halos, const Cells sides[SIDES], int end)
{
    int64_t cells = 0;
    for (int side = 0; side < end; side++)
        cells += sides[side].count;
    return (size_t)cells * halos->cell_bytes;
}

Halos *halos_new(Schedule *schedule, Slab slab, Buffer *shown)
{
    const PopulationPlan *population = schedule->part.population;
    Halos *halos = NEW(schedule->arena, Halos);
    *halos = (Halos){schedule, slab, shown, device_kernel(schedule->device, "move_cells"),
                     halo_values(population, schedule->shape.slabs) * precision_bytes(schedule->experiment->precision)};
    size_t bytes = MAX(bytes_of(halos, slab.edge, SIDES), bytes_of(halos, slab.halo, SIDES));
    halos->message = device_buffer(schedule->device, bytes);
    halos->bytes = arena_alloc(schedule->arena, bytes, 1);
    return halos;
}

static void move_cells(Halos *halos, Buffer *state, bool inward, int64_t step, int turn)
{
    Schedule *schedule = halos->schedule;
    const Cells *sides = inward ? halos->slab.halo : halos->slab.edge;
    int64_t cells = sides[BELOW].count + sides[ABOVE].count;
    KernelArgument arguments[] = {
        BUFFER_ARGUMENT(halos->message),
        VALUE_ARGUMENT(int32_t, inward),
        BUFFER_ARGUMENT(state),
        BUFFER_ARGUMENT(schedule->history),
        BUFFER_ARGUMENT(halos->shown),
        VALUE_ARGUMENT(uint32_t, schedule->slots.layout.stride),
        VALUE_ARGUMENT(int32_t, turn),
        VALUE_ARGUMENT(uint32_t, sides[BELOW].first - halos->slab.held.first),
        VALUE_ARGUMENT(uint32_t, sides[BELOW].count),
        VALUE_ARGUMENT(uint32_t, sides[ABOVE].first - halos->slab.held.first),
        VALUE_ARGUMENT(uint32_t, cells),
        VALUE_ARGUMENT(int64_t, step),
    };
    device_run(schedule->device, halos->kernel, (size_t)cells, arguments, COUNT_OF(arguments));
}

static int neighbour(const Team *team, int side)
{
    return (team_rank(team) + (side == ABOVE ? 1 : team_size(team) - 1)) % team_size(team);
}

LaunchStatus halos_pack(Halos *halos, Buffer *state, int64_t step)
{
    move_cells(halos, state, false, step, 0);
    halos->is_sent = false;
    return schedule_status(halos->schedule);
}

void halos_send(Halos *halos)
{
    Schedule *schedule = halos->schedule;
    const Cells *edge = halos->slab.edge;
    if (halos->is_sent)
        return;
    halos->is_sent = true;
    device_copy_aside(schedule->device, halos->message, halos->bytes, bytes_of(halos, edge, SIDES), false);
    for (int side = BELOW; side <= ABOVE; side++)
        if (edge[side].count)
            team_post(schedule->share.team, neighbour(schedule->share.team, side),
                      halos->bytes + bytes_of(halos, edge, side), bytes_of(halos, &edge[side], 1));
}

// Round a periodic axis, two ranks are each other's neighbours on both sides, and what is sent first belongs above.
void halos_receive(Halos *halos)
{
    Team *team = halos->schedule->share.team;
    const Cells *halo = halos->slab.halo;
    halos_send(halos);
    for (int side = ABOVE; side >= BELOW; side--)
        if (halo[side].count)
            team_take(team, neighbour(team, side), halos->bytes + bytes_of(halos, halo, side),
                      bytes_of(halos, &halo[side], 1));
    device_copy_aside(halos->schedule->device, halos->message, halos->bytes, bytes_of(halos, halo, SIDES), true);
}

void halos_renew(Halos *halos, int64_t step, int turn)
{
    move_cells(halos, halos->schedule->slots.buffers[SLOT_STATE], true, step, turn);
}
