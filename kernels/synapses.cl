// A network's wires, and the mail that spikes leave for their targets. engine/run/wires.h has the layout.
//
// A spike is sent as it happens, into a ring with a row for each step ahead. What it leaves there is a count, a sum in
// whole numbers or a mark, so the order of the senders cannot change a bit.

enum { DELIVER_NOTHING, DELIVER_COUNTED, DELIVER_REPEATED, DELIVER_SUMMED, DELIVER_ORDERED };
enum { ROLE_ARRIVE, ROLE_FIRE, ROLE_DRIFT, ROLE_TERM };
enum { GIVEN_UNIFORM = 1, GIVEN_NORMAL = 5, GIVEN_SHOWN = 9 };

#define SLICE 32
#define ROUTES AT_LEAST_ONE(MOST_ROUTES)
#define NO_SYNAPSE 0xFFFFFFFFu
#define SCALAR_WORDS (sizeof(scalar) / 4)
#define PLACE_IN(word) (OWN_DELAYS ? (word) & ((1u << PLACE_BITS) - 1) : (word))
#define LOWEST_BIT(set) (31 - clz((set) & -(set)))
#define DELAY_IN(word) (OWN_DELAYS ? (word) >> PLACE_BITS : 0)

#if defined(VENDOR_PATHS) && defined(__NV_CL_C_VERSION)
#define IN_WARPS (WIDTH == 1 && CREW % 32 == 0 && SPAN % 32 == 0)
#define hide_from_compiler(value) asm volatile("" : "+r"(value))
#else
#define IN_WARPS 0
#define hide_from_compiler(value)
#endif

#if LOCAL_INBOX
#define INBOX local
#else
#define INBOX global
#endif

typedef WIDE(uint) words;

typedef union {
    words all;
    uint at[WIDTH];
} Words;

// One copy's. A lone work-item has a plane of the mail to itself, so it needs no atomic operations.
typedef struct {
    global uint *wires;
    global uint *mail;
    INBOX uint *inbox;
    ulong mark_words; // in a row
    uint copy;        // in the whole run
    uint sender;
} Net;

INLINE ulong table_entry(const Net *net, size_t index)
{
    return ((global const ulong *)net->wires)[index];
}

INLINE INBOX uint *counts_at(const Net *net, uint sender, uint step, int channel)
{
    return net->inbox + (size_t)((sender * RING_ROWS + step % RING_ROWS) * COUNTED_CHANNELS + channel) * PLACES;
}

INLINE global long *sums_at(const Net *net, uint sender, uint step, int channel)
{
    return (global long *)(net->mail + MAIL_SUMS) +
           (size_t)((sender * RING_ROWS + step % RING_ROWS) * SUMMED_CHANNELS + channel) * TIERS * PLACES;
}

INLINE global uint *marks_at(const Net *net, uint step)
{
    return net->mail + MAIL_MARKS + step % RING_ROWS * net->mark_words;
}

// `moment` counts phases.
INLINE global scalar *shown_at(const Net *net, uint moment, int value)
{
    return (global scalar *)(net->mail + MAIL_SHOWN) + ((size_t)(moment % SHOWN_ROWS) * SHOWN + value) * PLACES;
}

#if CREW == 1
#define add_count(place) ((*(place))++)
#define add_whole(place, amount) (*(place) += (amount))
#elif defined(cl_khr_int64_base_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define add_count atomic_inc
#define add_whole atom_add
#else
#define add_count atomic_inc
INLINE void add_whole(global long *place, long amount)
{
    const uint low = amount, carry = atomic_add((global uint *)place, low) + low < low;
    atomic_add((global uint *)place + 1, (uint)(amount >> 32) + carry);
}
#endif

// An amount comes scaled to below 2^TIER_BITS. What its whole part leaves goes to the next tier.
INLINE void add_amount(global long *place, scalar amount)
{
    UNROLLED(tier, TIERS) {
        const long whole_part = tier + 1 < TIERS ? (long)amount : convert_long_rte(amount);
        if (whole_part)
            add_whole(place + (size_t)tier * PLACES, whole_part);
        amount = (amount - whole_part) * (scalar)(1L << TIER_BITS);
    }
}

// Rows that the near cache cannot hold would only push their table out of it.
INLINE uint word_of_row(global const uint *word)
{
#if IN_WARPS && WHOLE && MANY_ROWS
    uint value;
    asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(value) : "l"(word));
    return value;
#else
    return *word;
#endif
}

// A row has a word for each synapse, and then each one's amount or mark. Loads go first, so that they wait together.
#define AT_ONCE (CREW > 1 && LONG_ROWS ? 4 : 1)
INLINE void send_along(const Net *net, int delivery, int channel, global const uint *row, uint count, uint due,
                       uint member)
{
    for (uint first = member; first < count; first += AT_ONCE * TEAM) {
        uint word[AT_ONCE];
        union {
            scalar amount;
            uint words[SCALAR_WORDS];
        } extra[AT_ONCE];
        UNROLLED(i, AT_ONCE) {
            const uint at = i ? min(first + i * TEAM, count - 1) : first;
            const int extra_words = delivery == DELIVER_SUMMED ? SCALAR_WORDS : delivery == DELIVER_ORDERED;
            word[i] = word_of_row(row + at);
            UNROLLED(k, extra_words)
                extra[i].words[k] = row[count + at * extra_words + k];
        }
        UNROLLED(i, AT_ONCE) {
            const uint step = due + DELAY_IN(word[i]), target = PLACE_IN(word[i]);
            if (i && first + i * TEAM >= count)
                break;
            if (delivery == DELIVER_SUMMED)
                add_amount(sums_at(net, net->sender, step, channel) + target, extra[i].amount);
            else
                add_count(counts_at(net, net->sender, step, channel) + target);
            if (delivery == DELIVER_ORDERED)
                atomic_or(marks_at(net, step) + extra[i].words[0] / 32, 1u << extra[i].words[0] % 32);
        }
    }
}

typedef struct {
    int delivery, channel, delay;
    uint entry; // in the table of rows, for place 0
} Route;

INLINE Route route_at(const Net *net, int kind, int route)
{
    if (route >= route_starts[kind + 1] - route_starts[kind])
        return (Route){DELIVER_NOTHING};
    constant int *fields = routes + (route_starts[kind] + route) * ROUTE_FIELDS;
    const uint instances = fields[3];
    const uint instance = instances == 1 ? 0 : net->copy < instances ? net->copy : net->copy % instances;
    return (Route){fields[0], fields[1], fields[2], instance * fields[4] + fields[5]};
}

// On a GPU, a choice among a few constants is quicker than loads that wait for each other.
INLINE Route route_of(const Net *net, int kind, int route)
{
    if (CREW == 1 || KINDS * ROUTES > 4)
        return route_at(net, kind, route);
    Route found = route_at(net, 0, 0);
    UNROLLED(other, KINDS * ROUTES <= 4 ? KINDS * ROUTES : 0)
        if (kind * ROUTES + route >= other) // on equality the compiler would put the variables back
            found = route_at(net, other / ROUTES, other % ROUTES);
    return found;
}

// Along one of the source's projections, by a team of work-items.
INLINE void send(const Net *net, uint place, int kind, int route, uint step, uint member)
{
    const Route way = route_of(net, kind, route);
    const int delivery = way.delivery, channel = way.channel;
    if (delivery == DELIVER_NOTHING)
        return;
    const size_t entry = way.entry + place;
    const ulong start = table_entry(net, entry);
    const uint length = table_entry(net, entry + 1) - start, due = step + way.delay;
    global const uint *row = net->wires + start;
    if (SUMMED_CHANNELS && (!COUNTED_CHANNELS || delivery == DELIVER_SUMMED))
        send_along(net, DELIVER_SUMMED, channel, row, length / (1 + SCALAR_WORDS), due, member);
    else if (ANY_ORDERED && delivery == DELIVER_ORDERED)
        send_along(net, DELIVER_ORDERED, channel, row, length / 2, due, member);
    else
        send_along(net, DELIVER_COUNTED, channel, row, length, due, member);
}

// What a port is, as the host has listed it.
typedef struct {
    int index, delivery, channel, sums, fires, fires_alike, drifts, keeps_time, uniforms, normals, slots, states, delay,
        instances, table, table_length, first_place;
} Port;

// The synapses into a slice of cells. The n-th of all its cells lie together: their words, their times, and each slot.
typedef struct {
    global uint *first;
    uint lane; // of the vector's first cell
    uint pitch;
    int length;
    ulong marks;
} Slice;

INLINE Slice slice_of(const Net *net, Port port, uint place)
{
    const size_t entry =
        port.table + (size_t)(net->copy % port.instances) * port.table_length + (place - port.first_place) / SLICE * 2;
    const ulong start = table_entry(net, entry);
    const uint pitch = SLICE * (1 + port.keeps_time + port.slots * SCALAR_WORDS);
    return (Slice){net->wires + start, place % SLICE, pitch, (table_entry(net, entry + 2) - start) / pitch,
                   table_entry(net, entry + 1)};
}

// Each lane is at a synapse of its own, unless they go `together`.
typedef struct {
    Slice slice;
    Words numbers;
    bool together;
    bool is_past; // the slice's end
    truth lanes;
} Cursor;

#define AT_CURSOR(Type, cursor, lane_, offset)                                                                         \
    ((global Type *)((cursor).slice.first + (long)(int)(cursor).numbers.at[lane_] * (cursor).slice.pitch + (offset)) + \
     (cursor).slice.lane + (lane_))

#define CURSOR_ACCESS(name, Type, Vector, Union)                              \
    INLINE Vector load_##name(Cursor cursor, uint offset)                     \
    {                                                                         \
        if (cursor.is_past)                                                   \
            return 0;                                                         \
        if (WIDTH == 1 || cursor.together)                                    \
            return load_lanes(AT_CURSOR(Type, cursor, 0, offset));            \
        Union loaded;                                                         \
        EACH_LANE(lane)                                                       \
            loaded.at[lane] = *AT_CURSOR(Type, cursor, lane, offset);         \
        return loaded.all;                                                    \
    }                                                                         \
    INLINE void store_##name(Cursor cursor, uint offset, Vector value)        \
    {                                                                         \
        const Lanes stores = {one_if(cursor.lanes)};                          \
        const Union values = {value};                                         \
        if (cursor.together && all_lanes(cursor.lanes))                       \
            store_lanes(value, AT_CURSOR(Type, cursor, 0, offset));           \
        else                                                                  \
            EACH_LANE(lane)                                                   \
                if (stores.at[lane] != 0)                                     \
                    *AT_CURSOR(Type, cursor, lane, offset) = values.at[lane]; \
    }
CURSOR_ACCESS(word, uint, words, Words)
CURSOR_ACCESS(slot, scalar, real, Lanes)

INLINE scalar source_value(const Net *net, Port port, uint source, uint moment, int value)
{
    const uint lag = port.sums ? (port.delay + DELAY_IN(source)) * PHASES : 0;
    return shown_at(net, moment - lag, value)[PLACE_IN(source)];
}

// In a dense projection every lane has the same source.
INLINE void load_shown(const Net *net, Port port, words sources, uint moment, real *values)
{
    const Words from = {sources == NO_SYNAPSE ? (words)0 : sources};
    if (all_lanes(from.all == from.at[0])) {
        UNROLLED(value, SHOWN)
            values[value] = source_value(net, port, from.at[0], moment, value);
        return;
    }
    UNROLLED(value, SHOWN) {
        Lanes lanes;
        UNROLLED(lane, WIDTH)
            lanes.at[lane] = source_value(net, port, from.at[lane], moment, value);
        values[value] = lanes.all;
    }
}

#if SYNAPSE_DRAWS
INLINE void draw_for_synapses(const Element *element, Cursor cursor, Port port, int role, long step, real *given)
{
    UNROLLED(normal, 2) {
        if ((normal ? port.normals : port.uniforms) == 0)
            continue;
        words counter[4] = {to_word(element->number), cursor.numbers.all, (words)(uint)step,
                            (words)(0x40000000u | port.index << 8 | min(role, (int)ROLE_TERM) << 1 | normal)};
        philox(counter, (uint)element->seed, (uint)(element->seed >> 32) + (uint)(step >> 32));
        real *draws = given + (normal ? GIVEN_NORMAL : GIVEN_UNIFORM);
        UNROLLED(i, 4)
            draws[i] = uniform_from(counter[i]);
        if (normal) {
            normal_pair(draws[0], draws[1], draws);
            normal_pair(draws[2], draws[3], draws + 2);
        }
    }
}
#endif

INLINE void act_on(Element *element, truth lanes, long step, Port port, int role, const real *given, real *result)
{
    Element changed = *element;
    port_stage(&changed, step, port.index, role, given, result);
    UNROLLED(slot, CHECKED_SLOTS)
        element->state[slot] = choose(lanes, changed.state[slot], element->state[slot]);
}

// What a stage reads of a synapse of each lane.
typedef struct {
    Cursor cursor;
    real given[GIVEN_SHOWN + SHOWN];
    real slots[AT_LEAST_ONE(MOST_SLOTS + INPUTS)];
} Synapse;

INLINE uint slot_offset(Port port, int slot)
{
    return SLICE * (1 + port.keeps_time + slot * SCALAR_WORDS);
}

INLINE void fetch(Synapse *synapse, const Net *net, Cursor cursor, Port port, long step, uint moment)
{
    const words sources = load_word(cursor, 0);
    synapse->cursor = cursor;
    synapse->cursor.lanes = cursor.lanes && to_truth(sources != NO_SYNAPSE);
    synapse->given[0] = port.keeps_time ? to_real((uint)step - load_word(cursor, SLICE)) : 0;
    load_shown(net, port, sources, moment, synapse->given + GIVEN_SHOWN);
    UNROLLED(slot, MOST_SLOTS)
        if (slot < port.slots)
            synapse->slots[slot] = load_slot(cursor, slot_offset(port, slot));
}

// Runs one of the port's stages. A term goes to `inputs`.
INLINE void visit(Synapse *synapse, Element *element, Port port, int role, long step, real *inputs)
{
    const Cursor cursor = synapse->cursor;
#if SYNAPSE_DRAWS
    draw_for_synapses(element, cursor, port, role, step, synapse->given);
#endif
    if (role >= ROLE_TERM) {
        port_stage(element, step, port.index, role, synapse->given, synapse->slots);
        UNROLLED(input, INPUTS)
            inputs[input] += choose(cursor.lanes, synapse->slots[port.slots + input], 0);
        return;
    }
    act_on(element, cursor.lanes, step, port, role, synapse->given, synapse->slots);
    if (port.keeps_time)
        store_word(cursor, SLICE, (uint)step);
    UNROLLED(slot, MOST_SLOTS)
        if (slot < port.states)
            store_slot(cursor, slot_offset(port, slot), synapse->slots[slot]);
}

// A cell's synapses are dealt in turn to STRANDS, a BUNCH at a time. A sum is that of its strands' sums, whoever takes
// them. A GPU fetches a bunch before it visits any, so that the loads wait together.
enum { BUNCH = 8 };
#if CREW == 1 || defined(__x86_64__) || defined(__aarch64__)
#define FETCHED 1
#else
#define FETCHED BUNCH
#endif

// Visits up to FETCHED synapses, a `stride` apart.
INLINE void visit_fetched(const Net *net, Element *element, Cursor cursor, int first, int count, int stride, Port port,
                          int role, long step, uint moment, real *inputs)
{
    const truth lanes = cursor.lanes;
    Synapse synapses[FETCHED];
    UNROLLED(i, count) {
        cursor.numbers.all = first + i * stride;
        cursor.is_past = i && first + i * stride >= cursor.slice.length;
        cursor.lanes = cursor.is_past ? 0 : lanes;
        fetch(&synapses[i], net, cursor, port, step, moment);
    }
    UNROLLED(i, count)
        visit(&synapses[i], element, port, role, step, inputs);
}

// Visits one of so many strands. Gives whether the next has synapses too.
INLINE bool visit_strand(const Net *net, Element *element, uint place, truth lanes, Port port, int role, long step,
                         uint moment, int strand, int strands, real *inputs)
{
    const Cursor cursor = {slice_of(net, port, place), {0}, true, false, lanes};
    const int length = cursor.slice.length;
#pragma unroll 1
    for (int bunch = strand * BUNCH; bunch < length; bunch += strands * BUNCH)
#pragma unroll 1
        for (int first = bunch; first < min(bunch + BUNCH, length); first += FETCHED)
            visit_fetched(net, element, cursor, first, FETCHED, 1, port, role, step, moment, inputs);
    return (strand + 1) * BUNCH < length;
}

// `on post` for the cells that have spiked. Where it is alike for them all and changes none, a warp takes each
// together.
INLINE void visit_fired(const Net *net, Element *element, uint place, truth spiked, Port port, long step)
{
#if IN_WARPS
    if (port.fires_alike) {
        const int count = 4 / SCALAR_WORDS / SCALAR_WORDS; // more would not stay in registers
        uint lanes;
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                     : "=r"(lanes)
                     : "r"(spiked));
        for (; lanes; lanes &= lanes - 1) {
            Cursor cursor = {
                slice_of(net, port, place / SLICE * SLICE + LOWEST_BIT(lanes)), {0}, true, false, ALL_LANES};
            asm volatile("bar.warp.sync -1;" ::: "memory");
#pragma unroll 1
            for (int first = place % SLICE; first < cursor.slice.length; first += count * SLICE)
                visit_fetched(net, element, cursor, first, count, SLICE, port, ROLE_FIRE, step, (uint)step * PHASES, 0);
            asm volatile("bar.warp.sync -1;" ::: "memory");
        }
        return;
    }
#endif
    if (any_lane(spiked))
        visit_strand(net, element, place, spiked, port, ROLE_FIRE, step, (uint)step * PHASES, 0, 1, 0);
}

INLINE void visit_marks(const Net *net, Element *element, Cursor cursor, Port port, long step, global uint *marks,
                        uint first)
{
    words marked = load_lanes(marks);
    store_lanes((words)0, marks);
    for (; any_lane(marked != 0); marked &= marked - 1) {
        Synapse synapse;
        cursor.numbers.all = marked != 0 ? first + LOWEST_BIT(marked) : (words)0;
        cursor.lanes = to_truth(marked != 0);
        fetch(&synapse, net, cursor, port, step, (uint)step * PHASES);
        visit(&synapse, element, port, ROLE_ARRIVE, step, 0);
    }
}

// A cell's synapses are in the order of their sources, and so are its marks, 32 to a word.
INLINE void visit_marked(const Net *net, Element *element, uint place, Port port, long step)
{
    const Cursor cursor = {slice_of(net, port, place)};
    global uint *marks = marks_at(net, step) + cursor.slice.marks + cursor.slice.lane;
    const uint count = (cursor.slice.length + 31) / 32, at_once = CREW > 1 ? 16 : 1;
    for (uint first = 0; first < count; first += at_once) {
        uint busy = 0;
        UNROLLED(i, at_once)
            busy |= (uint)any_lane((i && first + i >= count ? 0 : load_lanes(marks + (first + i) * SLICE)) != 0) << i;
        for (; busy; busy &= busy - 1) {
            const uint word = first + LOWEST_BIT(busy);
            visit_marks(net, element, cursor, port, step, marks + word * SLICE, word * 32);
        }
    }
}

// A window's mail would otherwise come from the far cache a step at a time.
INLINE void prefetch_mail(const Net *net, uint place, long step)
{
#if IN_WARPS && WINDOW > 1 && !LOCAL_INBOX
    UNROLLED(later, WINDOW) {
        UNROLLED(channel, COUNTED_CHANNELS)
            asm volatile("prefetch.global.L1 [%0];" ::"l"(counts_at(net, 0, step + later, channel) + place));
        UNROLLED(plane, SUMMED_CHANNELS * TIERS)
            asm volatile(
                "prefetch.global.L1 [%0];" ::"l"(sums_at(net, 0, step + later, 0) + (size_t)plane * PLACES + place));
    }
#endif
}

INLINE words take_counts(const Net *net, uint place, int channel, long step)
{
    words total = 0;
    UNROLLED(sender, SENDERS) {
        INBOX uint *counts = counts_at(net, sender, step, channel) + place;
        const words count = load_lanes(counts);
        if (WIDTH > 1 || LOCAL_INBOX || any_lane(count != 0))
            store_lanes((words)0, counts);
        total += count;
    }
    return total;
}

INLINE real take_sum(const Net *net, uint place, int channel, long step)
{
    real sum = 0;
    UNROLLED(finer, TIERS) {
        whole total = 0;
        UNROLLED(sender, SENDERS) {
            global long *sums = sums_at(net, sender, step, channel) + (size_t)(TIERS - 1 - finer) * PLACES + place;
            const whole part = load_lanes(sums);
            if (WIDTH > 1 || any_lane(part != 0))
                store_lanes((whole)0, sums);
            total += part;
        }
        sum = fused(sum, 1 / (scalar)(1L << TIER_BITS), to_real(total));
    }
    return sum * *(global const scalar *)((global const ulong *)net->wires + channel);
}

INLINE void receive(const Net *net, Element *element, uint place, Port port, long step)
{
    real given = 0;
    if (port.delivery == DELIVER_SUMMED) {
        given = take_sum(net, place, port.channel, step);
        port_stage(element, step, port.index, ROLE_ARRIVE, &given, 0);
    } else if (port.delivery != DELIVER_NOTHING) {
        // A CPU converts signed numbers faster.
        given = to_real(JOIN(as_, WIDE(int))(take_counts(net, place, port.channel, step)));
    }
    if (port.delivery == DELIVER_COUNTED)
        port_stage(element, step, port.index, ROLE_ARRIVE, &given, 0);
    for (; port.delivery == DELIVER_REPEATED && any_lane(given > 0); given -= 1)
        act_on(element, given > 0, step, port, ROLE_ARRIVE, &given, 0);
    if (port.delivery == DELIVER_ORDERED && any_lane(given > 0))
        visit_marked(net, element, place, port, step);
}
