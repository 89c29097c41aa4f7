#include "run/devices.h"

#include <strings.h>

static void add_device(Arena *arena, DeviceList *chosen, DeviceInfo device)
{
    FOR_EACH(known, *chosen)
        if (known->id == device.id)
            return;
    PUSH(arena, *chosen, device);
    for (size_t at = chosen->count - 1; at > 0 && is_better_device(&device, &chosen->items[at - 1]); at--) {
        chosen->items[at] = chosen->items[at - 1];
        chosen->items[at - 1] = device;
    }
}

DeviceList devices_for(Arena *arena, const Experiment *experiment, bool alike, Diagnostics *diagnostics)
{
    DeviceList all = list_devices(arena, diagnostics);
    DeviceList chosen = {0};
    FOR_EACH(wanted, experiment->devices) {
        const DeviceInfo *best =
            all.count ? choose_device(arena, all, wanted->name, wanted->where, experiment->precision, diagnostics)
                      : NULL;
        if (!best)
            return (DeviceList){0};
        add_device(arena, &chosen, *best);
        for (size_t i = 0; i < all.count; i++) {
            const DeviceInfo *other = &all.items[i];
            bool is_alike =
                alike && other->is_gpu && best->is_gpu && other->shares_host_memory == best->shares_host_memory;
            if ((other->has_double || experiment->precision == PRECISION_SINGLE) &&
                device_matches(other, i, wanted->name) && (is_alike || strcasecmp(wanted->name, "all") == 0))
                add_device(arena, &chosen, *other);
        }
    }
    return chosen;
}

const DeviceInfo *device_for(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics)
{
    return devices_for(arena, experiment, false, diagnostics).items;
}

DeviceTag tag_of(const DeviceInfo *device, const Team *ranks)
{
    DeviceTag tag = {.number = device->number, .rank = team_first_rank(ranks, team_rank(ranks))};
    snprintf(tag.name, sizeof tag.name, "%s", device->name);
    return tag;
}
