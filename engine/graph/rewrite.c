#include "graph/rewrite.h"

void rewrite_as(Rewriter *rewriter, const Node *node, const Node *replacement)
{
    map_put(rewriter->graph->arena, &rewriter->done, node, replacement);
}

const Node *rewrite(Rewriter *rewriter, const Node *node)
{
    const Node *result = map_get(&rewriter->done, node);
    if (result)
        return result;
    bool skipped = rewriter->skips_bulky && node_is_bulky(node);
    const Node *args[MAX_ARGS] = {0};
    for (int i = 0; i < node_arity(node); i++)
        args[i] = skipped ? node->args[i] : rewrite(rewriter, node->args[i]);
    result = rewriter->rule ? rewriter->rule(rewriter, node, args) : graph_rebuild(rewriter->graph, node, args);
    rewrite_as(rewriter, node, result);
    return result;
}

NodeList rewrite_all(Rewriter *rewriter, NodeList nodes)
{
    NodeList results = {NEW_ARRAY(rewriter->graph->arena, const Node *, nodes.count), nodes.count, nodes.count};
    for (size_t i = 0; i < nodes.count; i++)
        results.items[i] = rewrite(rewriter, nodes.items[i]);
    return results;
}

NodeList with_zeros(Graph *graph, NodeList nodes, NodeList zeroed)
{
    Rewriter rewriter = {.graph = graph};
    FOR_EACH(node, zeroed)
        rewrite_as(&rewriter, *node, graph_constant(graph, 0));
    return rewrite_all(&rewriter, nodes);
}

static const Node *without_name(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    return node->op == OP_NAMED ? graph_label(args[0], node->label) : graph_rebuild(rewriter->graph, node, args);
}

Rewriter folding_rewriter(Graph *graph)
{
    return (Rewriter){.graph = graph, .rule = without_name};
}

typedef struct {
    size_t uses;
    size_t position;
} Entry;

void ordering_add(Arena *arena, Ordering *ordering, const Node *root)
{
    Entry *entry = map_get(&ordering->uses, root);
    if (!entry) {
        for (int i = 0; i < node_arity(root); i++)
            ordering_add(arena, ordering, root->args[i]);
        entry = NEW(arena, Entry);
        entry->position = ordering->nodes.count;
        map_put(arena, &ordering->uses, root, entry);
        PUSH(arena, ordering->nodes, root);
    }
    entry->uses++;
}

Ordering ordering_of(Arena *arena, NodeList roots)
{
    Ordering ordering = {0};
    FOR_EACH(root, roots)
        ordering_add(arena, &ordering, *root);
    return ordering;
}

size_t ordering_uses(const Ordering *ordering, const Node *node)
{
    const Entry *entry = map_get(&ordering->uses, node);
    return entry ? entry->uses : 0;
}

size_t ordering_position(const Ordering *ordering, const Node *node)
{
    return ((const Entry *)map_get(&ordering->uses, node))->position;
}
