// The functions that every model may call.
#pragma once

#include "base/suggest.h"
#include "graph/graph.h"

typedef struct {
    Graph *graph;
    NodeList args;
    uint32_t draw;  // tells this call's random draw from every other
    bool per_step;  // or once per element
    double epsilon; // of the run's precision
} BuiltinCall;

typedef struct {
    const char *name;
    const char *forms; // how to call it, for messages
    unsigned counts;   // a bit for each number of arguments allowed
    bool draws;
    Op op;
    const Node *(*build)(const BuiltinCall *call, Op op);
} Builtin;

bool builtin_find(const char *name, Builtin *builtin);
bool builtin_takes(const Builtin *builtin, size_t count);
void builtins_offer(Suggestion *suggestion);
