// Jacobians, their factoring, and interval bounds, on random input.
#include "formula.h"

#include "base/files.h"
#include "graph/enclose.h"
#include "graph/evaluate.h"
#include "graph/sparse.h"
#include "model/parser.h"
#include "model/resolve.h"

// Over the leaves of the states x, y and p.
static const Node *node_of(Graph *graph, const Formula *formula)
{
    Diagnostics diagnostics = diagnostics_new(&arena);
    Model model = {0};
    const char *text = TEXT("state x = 0; state y = 0; state p = 0; e = %s", formula_text(formula));
    assert_true(parse_model(&arena, whole_source(source_from_text(&arena, "", text)), &model, &diagnostics));
    Scope scope = {&model, &(Model){0}, 1, 1, PRECISION_DOUBLE};
    return resolve_value(resolver_new(graph, scope, &diagnostics), model_find(&model, "e"));
}

static double read_state(const void *context, const Node *input, const double args[MAX_ARGS])
{
    return ((const double *)context)[input->index];
}

// NaN if any part of it is, even one that min() would pass over.
static double value_at(const Node *node, const double *inputs)
{
    Tape tape = tape_record(&arena, (NodeList){.items = &node, .count = 1});
    tape_run(&tape, read_state, inputs, tape.constants);
    for (size_t at = 0; at < tape.size; at++)
        if (isnan(tape.constants[at]))
            return NAN;
    return tape.constants[tape.roots[0]];
}

static double difference(const Formula *formula, const double *inputs, size_t input, double step)
{
    double moved[FORMULA_INPUTS];
    memcpy(moved, inputs, sizeof moved);
    moved[input] += step;
    return (double)((formula_value(formula, moved, 0) - formula_value(formula, inputs, 0)) /
                    (moved[input] - inputs[input]));
}

static void jacobians_match_differences(void **state)
{
    int judged = 0;
    for (int i = 0; i < 2000; i++) {
        Graph graph = {.arena = &arena};
        const Formula *formula = formula_random(2 + i % 3);
        const Node *node = node_of(&graph, formula);
        const Node *leaves[] = {graph_leaf(&graph, OP_STATE, 0), graph_leaf(&graph, OP_STATE, 1),
                                graph_leaf(&graph, OP_STATE, 2)};
        Matrix slopes = {0};
        assert_true(
            jacobian(&graph, (NodeList){.items = &node, .count = 1}, (NodeList){.items = leaves, .count = 3}, &slopes));
        double inputs[] = {6 * random_share() - 3, random_share() - 0.5, 4 * random_share() - 1};
        double value = 0;
        double tolerance = 0;
        if (!formula_estimate(formula, inputs, 1e-16, &value, &tolerance) || tolerance > 1e-10)
            continue;
        for (size_t input = 0; input < FORMULA_INPUTS; input++) {
            double ahead = difference(formula, inputs, input, 1e-6);
            double behind = difference(formula, inputs, input, -1e-6);
            double slope = value_at(matrix_at(&graph, slopes, 0, input), inputs);
            // The methods drop a slope that is not finite.
            if (fabs(ahead - behind) < 1e-4 * (1 + fabs(ahead)) && isfinite(slope)) {
                check_near(slope, (ahead + behind) / 2, 1e-6 * (1 + fabs(ahead)), formula_text(formula));
                judged++;
            }
        }
    }
    assert_true(judged > 4500);
}

static void sparse_factors_solve_their_equations(void **state)
{
    for (int i = 0; i < 200; i++) {
        Graph graph = {.arena = &arena};
        size_t size = 1 + (size_t)random_below(30);
        Matrix matrix = {0};
        NodeList right = {0};
        for (size_t row = 0; row < size; row++) {
            MatrixRow entries = {0};
            for (size_t column = 0; column < size; column++)
                if (random_below(6) == 0)
                    PUSH(&arena, entries, (MatrixEntry){column, graph_constant(&graph, 2 * random_share() - 1)});
            PUSH(&arena, matrix, entries);
            PUSH(&arena, right, graph_constant(&graph, random_share()));
        }
        Factors factors = {0};
        assert_true(factor_shifted(&graph, matrix, graph_constant(&graph, 8), &factors));
        NodeList x = solve_factored(&graph, factors, right);
        for (size_t row = 0; row < size; row++) {
            double left = 8 * x.items[row]->value;
            FOR_EACH(entry, matrix.items[row])
                left -= entry->value->value * x.items[entry->column]->value;
            check_near(left, right.items[row]->value, 1e-14, "a row");
        }
    }
}

static Range given_range(void *context, const Node *input)
{
    return ((const Range *)context)[input->index];
}

static void bounds_hold_every_value(void **state)
{
    int judged = 0;
    for (int i = 0; i < 3000; i++) {
        Graph graph = {.arena = &arena};
        const Formula *formula = formula_random(1 + i % 3);
        const Node *node = node_of(&graph, formula);
        Range ranges[FORMULA_INPUTS];
        for (size_t input = 0; input < FORMULA_INPUTS; input++) {
            double low = 4 * random_share() - 2;
            ranges[input] =
                (Range){graph_constant(&graph, low), graph_constant(&graph, low + 2 * pow(random_share(), 3))};
        }
        Range bounds = enclose(&(Encloser){.graph = &graph, .of_input = given_range, .context = ranges}, node);
        for (int k = 0; k < 10; k++) {
            double inputs[FORMULA_INPUTS];
            for (size_t input = 0; input < FORMULA_INPUTS; input++)
                inputs[input] =
                    ranges[input].low->value + random_share() * (ranges[input].high->value - ranges[input].low->value);
            double value = value_at(node, inputs);
            double slack = 1e-12 * (1 + fabs(value));
            if (value < bounds.low->value - slack || value > bounds.high->value + slack)
                fail_msg("%s is %g, outside %g to %g", formula_text(formula), value, bounds.low->value,
                         bounds.high->value);
            judged += isfinite(value) && isfinite(bounds.low->value) && isfinite(bounds.high->value);
        }
    }
    assert_true(judged > 24000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jacobians_match_differences),
        cmocka_unit_test(sparse_factors_solve_their_equations),
        cmocka_unit_test(bounds_hold_every_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
