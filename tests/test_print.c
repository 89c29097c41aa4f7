// Printed expressions and models read well, and read back as they were.
#include "formula.h"

#include "base/files.h"
#include "model/build.h"
#include "model/parser.h"
#include "model/print.h"

static const Expr *expression_of(const char *text)
{
    Diagnostics diagnostics = diagnostics_new(&arena);
    const Expr *expr = parse_expression(&arena, whole_source(source_from_text(&arena, "text", text)), &diagnostics);
    assert_string_equal(diagnostics.messages.chars, "");
    return expr;
}

static Model model_of(const char *text, bool ignores_case)
{
    Diagnostics diagnostics = diagnostics_new(&arena);
    Model model = {.ignores_case = ignores_case};
    parse_model(&arena, whole_source(source_from_text(&arena, "text", text)), &model, &diagnostics);
    assert_string_equal(diagnostics.messages.chars, "");
    return model;
}

static const char *expression_text(const Expr *expr)
{
    Text text = text_new(&arena);
    print_expression(&text, expr);
    return text.chars;
}

static const char *model_text(Model model)
{
    Text text = text_new(&arena);
    print_model(&text, &model);
    return text.chars;
}

// Everything about an expression, with each name as the model declares it.
static void describe_tree(Text *out, const Model *model, const Expr *expr)
{
    if (!expr)
        return;
    const Declaration *named = expr->name ? model_find(model, expr->name) : NULL;
    text_printf(out, "(%d %d %a %s", expr->kind, expr->op, expr->number,
                named        ? named->name
                : expr->name ? expr->name
                             : "");
    FOR_EACH(arg, expr->args)
        describe_tree(out, model, *arg);
    text_add(out, ")");
}

static void describe_declaration(Text *out, const Model *model, const Declaration *declaration)
{
    text_printf(out, "\n%d %s [%s]", declaration->kind, declaration->name, declaration->unit ? declaration->unit : "");
    FOR_EACH(argument, declaration->arguments)
        text_printf(out, " %s", *argument);
    describe_tree(out, model, declaration->value);
    FOR_EACH(action, declaration->actions) {
        describe_tree(out, model, action->target);
        describe_tree(out, model, action->value);
    }
    FOR_EACH(held, declaration->held)
        describe_tree(out, model, *held);
    describe_tree(out, model, declaration->hold);
    for (size_t i = 0; i < 2 * declaration->knot_count; i++)
        text_printf(out, " %a", declaration->knots[i]);
    text_add(out, declaration->file.source ? span_copy(&arena, declaration->file) : "");
    if (declaration->equation)
        describe_declaration(out, model, declaration->equation);
}

static const char *description(Model model)
{
    Text text = text_new(&arena);
    text_printf(&text, "%s, %zu aliases", model.time_unit ? model.time_unit : "", model.aliases.count);
    FOR_EACH(declaration, model.declarations)
        describe_declaration(&text, &model, *declaration);
    return text.chars;
}

static void expressions_are_spelt_as_on_paper(void **state)
{
    static const char *const cases[][2] = {
        {"((a + b)) + (c*d)", "a + b + c*d"},
        {"a - (b - c)", "a - (b - c)"},
        {"(a/b)/(c*d)", "a/b/(c*d)"},
        {"(a^b)^(c^d)", "(a^b)^c^d"},
        {"(-2)^(-x)", "(-2)^-x"},
        {"-(2^x)", "-2^x"},
        {"0 < x and x <= 1", "x > 0 and x <= 1"},
        {"last + 1 <= t", "t >= last + 1"},
        {"not (a == b)", "a != b"},
        {"(a != b) == (c < d)", "(a != b) == (c < d)"},
        {"not (a or b)", "not (a or b)"},
        {"(not a) and (b != c)", "not a and b != c"},
        {"min(V' when t > 5)", "min(V' when t > 5)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(expression_text(expression_of(cases[i][0])), cases[i][1]);
}

static void any_number_can_be_printed(void **state)
{
    static const double numbers[] = {-2, INFINITY, -INFINITY, NAN};
    static const char *const texts[] = {"(-2)^(x/-2)", "(1/0)^(x/(1/0))", "(-1/0)^(x/(-1/0))", "(0/0)^(x/(0/0))"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const Expr *number = &(Expr){.kind = EXPR_NUMBER, .number = numbers[i]};
        const Expr *quotient = expr_binary(&arena, NOWHERE, OP_DIVIDE, expression_of("x"), number);
        assert_string_equal(expression_text(expr_binary(&arena, NOWHERE, OP_POWER, number, quotient)), texts[i]);
    }
}

static void the_longest_sum_can_be_printed(void **state)
{
    Text sum = text_new(&arena);
    for (int i = 0; i < MAX_CHAIN; i++)
        text_add(&sum, "1 + ");
    text_add(&sum, "x > 0");
    assert_true(same_text(expression_text(expression_of(sum.chars)), sum.chars));
}

static void components_are_headed_and_their_names_shortened(void **state)
{
    const char *model = "state cell.V = -80 [mV]; cell.V' = -leak.I; leak.I = leak.g*cell.V; param leak.g = 2\n"
                        "leak.f(V) = V + cell.V; alias V, leak.V = cell.V; alias g = leak.g; time [ms]";
    assert_string_equal(model_text(model_of(model, false)),
                        "time [ms]\n\n# cell\nstate V = -80 [mV]\ndV/dt = -leak.I\n\n"
                        "# leak\nleak.I = g*V\nparam g = 2\nleak.f(V) = V + cell.V\n\n"
                        "# Each variable's other names, and the full one that results use by default\n"
                        "alias V, leak.V = cell.V\nalias g = leak.g\n");
}

static void names_that_ignored_case_are_spelt_one_way(void **state)
{
    const char *model = "state Vm = 0; Rate(u) = u*VM; vm' = rate(vM); event e when 1 < vm do VM = vm - 1";
    assert_string_equal(model_text(model_of(model, true)),
                        "\nstate Vm = 0\n\nRate(u) = u*Vm\n\ndVm/dt = Rate(Vm)\n\nevent e when Vm > 1 do Vm -= 1\n");
}

#define ONE_OF(...) ((const char *[]){__VA_ARGS__})[random_below(COUNT_OF(((const char *[]){__VA_ARGS__})))]

static const char *random_formula(void)
{
    const char *first = formula_text(formula_random(random_below(7)));
    const char *sign = ONE_OF("+", "*", "!=", "==", "and", "or not", "<=", "^", "- y' +", "/-1e-7*");
    return random_below(2) ? first : TEXT("(%s) %s (%s)", first, sign, formula_text(formula_random(2)));
}

static void add_random_event(Text *out, const char *name)
{
    text_printf(out, "event %s when %s", name, random_formula());
    for (int i = 0, actions = random_below(4); i < actions; i++)
        text_printf(out, "%s %s %s %s", i ? "," : " do", ONE_OF("x", "y", "cell.x"),
                    ONE_OF("=", "+=", "-=", "*=", "/="), random_formula());
    if (random_below(2))
        text_printf(out, " hold %s for %s", ONE_OF("", "x", "[x, y]"), random_formula());
}

static void add_random_statement(Text *out, const char *name)
{
    switch (random_below(7)) {
    case 0:
        text_printf(out, "state %s = %s; ", name, random_formula());
        text_printf(out, ONE_OF("%s' = %s", "next %s = %s"), name, random_formula());
        break;
    case 1:
        text_printf(out, "%s(%s) = %s", name, ONE_OF("", "u", "p, t"), random_formula());
        break;
    case 2:
        text_printf(out, ONE_OF("noise %s", "table %s = 'a b.csv'", "table %s = \"it's.csv\""), name);
        break;
    case 3:
        text_printf(out, "table %s = (-1, 0.1)", name);
        for (int x = 0, knots = random_below(30); x < knots; x++)
            text_printf(out, ", (%.17g, %.17g)", x + random_share(), random_share() - 0.5);
        break;
    case 4:
        add_random_event(out, name);
        break;
    default:
        text_printf(out, "%s%s = %s", ONE_OF("", "param "), name, random_formula());
    }
    text_printf(out, "%s\n", ONE_OF("", "", " [mV]", " [1/(mM*ms)]"));
}

static void printing_then_parsing_gives_the_same_model(void **state)
{
    for (int i = 0; i < 400; i++) {
        Text text = text_new(&arena);
        text_printf(&text, "%s\nstate cell.x = 1; alias x, gate.x = cell.x; state y = 2; param p = 3\n",
                    ONE_OF("", "time [ms]", "state o = 0; o' = x", "time = t [ms]; alias = 1"));
        for (int statements = random_below(12); statements > 0; statements--)
            add_random_statement(&text, TEXT("%s%d", ONE_OF("a", "d", "τ", "cell.a", "gate.a"), statements));
        Model original = model_of(text.chars, false);
        const char *printed = model_text(original);
        assert_string_equal(description(model_of(printed, false)), description(original));
        for (const char *line = printed; *line; line = strchr(line, '\n') + 1)
            assert_in_range(strcspn(line, "\n"), 0, 120);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_are_spelt_as_on_paper),
        cmocka_unit_test(any_number_can_be_printed),
        cmocka_unit_test(the_longest_sum_can_be_printed),
        cmocka_unit_test(components_are_headed_and_their_names_shortened),
        cmocka_unit_test(names_that_ignored_case_are_spelt_one_way),
        cmocka_unit_test(printing_then_parsing_gives_the_same_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
