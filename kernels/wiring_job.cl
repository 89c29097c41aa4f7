// What the host tells the device of one instance of a projection, and what it hears back. Both compile this file.

enum { LEAF_CELLS = 32, PAIRS_AT_ONCE = 256 };

// A row is a cell of one end, and its synapses go across to the other.
typedef struct {
    long cells[2]; // by end
    ulong seed;
    long amount;     // for `indegree` and `total`
    long leaves;     // of the tree of ranges, with LEAF_CELLS in each
    long names;      // that the chance borrows from the cells in it
    long taken_bits; // of the size of the table that holds a target's sources
    long effort;     // a row stops short after so many tries, which bounds a launch
    uint trial;
    uint kind;   // a WiringRule
    uint across; // an end
} Rule;

// How a delay becomes part of a synapse's word.
typedef struct {
    double dt;
    double longest; // in steps; one that outlasts the run is as good as any other that does
    uint place_bits;
    uint own_delays;
} Timing;

// What some synapses have turned out to have.
typedef struct {
    double least_delay;
    double most_delay;
    double smallest; // amount other than 0
    double largest;
    double drawn; // 0 if all their values are finite
} Survey;

// An instruction of a tape. An input's `index` is its draw, its entry in a node of the tree, or where its numbers are.
typedef struct {
    uint op;
    uint index;
    uint result;
    uint args[3];
} Operation;

typedef struct {
    uint operations;
    uint count;
    uint roots[2];
} Routine;

// Arrays follow it, and it says where in doubles from its own start.
typedef struct {
    Rule rule;
    Timing timing;
    Routine chance;
    Routine bounds;
    Routine values;    // a synapse's delay and amount
    uint places[2];    // by end and cell
    uint constants;    // that all three start from
    uint size;         // of those
    uint tree;         // by node, name, and low or high
    uint amount_words; // 0, or those of a scalar
    uint first_place;  // of the rank's own
    uint own_places;
    long table; // the entry that a source at place 0 would have
} Job;

// Of one row.
typedef struct {
    Survey survey;
    long made;
    long is_left; // to the host, which can name a mistake or take its time
} Tally;
