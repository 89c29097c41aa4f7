// The simrun command: arguments, signals and the progress line, over engine/simrun.h.
#include "simrun.h"

#include "ranks.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: simrun FILE [key=value...]        run a .cfg, .model, .cellml or .ode file, or a bundled model\n"
    "       simrun check FILE [key=value...]  find mistakes, and the memory and disk needed\n"
    "       simrun verify FILE [key=value...] find whether the step and precision are good enough\n"
    "       simrun scale FILE key=a,b,c       time the run at each value of one setting\n"
    "       simrun kernel FILE [key=value...] print the OpenCL source\n"
    "       simrun plot DIR                   draw the plots again\n"
    "       simrun new MODEL                  print a starter run file\n"
    "       simrun convert FILE               print a .cellml or .ode file in the model language\n"
    "       simrun models | devices           list them\n"
    "\n"
    "options:\n"
    "  --out DIR   where results go (default: results/NAME)\n"
    "  --no-plot   write the plot scripts, but do not draw them\n"
    "  --show      also show the plots, in a window or as text\n"
    "  --quiet     print only errors and warnings\n"
    "  --help, --version\n"
    "\n"
    "to begin: simrun new hodgkin_huxley > first.cfg && simrun first.cfg\n";

typedef struct {
    SimrunOptions options;
    bool quiet;
    bool shows_progress;
} Command;

static volatile sig_atomic_t stop_asked;

// A later Ctrl-C ends the process at once. One that follows closely is the same request, passed on by two launchers.
static void ask_to_stop(int signal_number)
{
    static volatile time_t first_asked;
    if (!stop_asked)
        first_asked = time(NULL);
    stop_asked = 1;
    if (signal_number == SIGINT && time(NULL) - first_asked > 1)
        _exit(SIMRUN_INTERRUPTED);
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
}

static bool show_progress(void *context, double fraction, double seconds_left)
{
    Command *command = context;
    long left = (long)seconds_left + 1;
    if (!command->quiet && isatty(STDERR_FILENO) && (command->shows_progress || seconds_left > 1)) {
        command->shows_progress = fraction < 1;
        fputs("\r\033[K", stderr);
        if (command->shows_progress)
            fprintf(stderr, "%3d%%  %ld:%02ld:%02ld left", (int)(100 * fraction), left / 3600, left / 60 % 60,
                    left % 60);
    }
    return !stop_asked;
}

static SimrunStatus misused(const char *problem, const char *word)
{
    fprintf(stderr, "simrun: error: %s%s; 'simrun --help' shows the commands\n", problem, word);
    return SIMRUN_BAD_INPUT;
}

static bool is(const char *word, const char *command)
{
    return strcmp(word, command) == 0;
}

static SimrunStatus run_file(Simrun *simrun, Command *command, const char *verb, char *const *words, int count)
{
    SimrunInput input = {words[0], (const char *const *)words + 1, (size_t)count - 1};
    if (is(verb, "check"))
        return simrun_check(simrun, input);
    if (is(verb, "kernel"))
        return simrun_kernel(simrun, input);
    catch_signals();
    return (is(verb, "scale")    ? simrun_scale
            : is(verb, "verify") ? simrun_verify
                                 : simrun_run)(simrun, input, command->options);
}

static SimrunStatus dispatch(Simrun *simrun, Command *command, char *const *words, int count)
{
    const char *verb = words[0];
    static const char *const lone_verbs[] = {"models", "devices", "new",   "plot",  "convert",
                                             "check",  "kernel",  "scale", "verify"};
    for (size_t i = 0; command->options.ranks->rank > 0 && i < sizeof lone_verbs / sizeof *lone_verbs; i++)
        if (is(verb, lone_verbs[i]))
            return SIMRUN_OK;
    if (is(verb, "models") || is(verb, "devices"))
        return count > 1 ? misused("nothing goes after ", verb)
                         : (is(verb, "models") ? simrun_list_models : simrun_list_devices)(simrun);
    if (is(verb, "new"))
        return count == 2 ? simrun_starter(simrun, words[1]) : misused("one model's name goes after ", verb);
    if (is(verb, "plot"))
        return count == 2 ? simrun_plot(simrun, words[1], command->options.show)
                          : misused("one folder goes after ", verb);
    if (is(verb, "convert"))
        return count == 2 ? simrun_convert(simrun, words[1]) : misused("one model file goes after ", verb);
    if (is(verb, "run") || is(verb, "check") || is(verb, "kernel") || is(verb, "scale") || is(verb, "verify"))
        return count > 1 ? run_file(simrun, command, verb, words + 1, count - 1) : misused("a file goes after ", verb);
    if (count > 1 && !strchr(words[1], '=') && access(verb, F_OK) != 0)
        return misused("unknown command ", verb);
    return run_file(simrun, command, "run", words, count);
}

static SimrunStatus follow_arguments(Simrun *simrun, Command *command, int argc, char **argv)
{
    static const struct option options[] = {{"out", required_argument, NULL, 'o'},
                                            {"no-plot", no_argument, NULL, 'n'},
                                            {"show", no_argument, NULL, 's'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            if (!*optarg)
                return misused("a folder goes after ", "--out");
            command->options.folder = optarg;
            break;
        case 'n':
            command->options.no_plot = true;
            break;
        case 's':
            command->options.show = true;
            break;
        case 'q':
            command->quiet = true;
            break;
        case 'h':
            printf("%s\nsettings, in a run file or as key=value (set.I=12, record.variables=V,n):\n", USAGE);
            return simrun_list_settings(simrun);
        case 'v':
            printf("simrun %s\n", simrun_version());
            return SIMRUN_OK;
        default:
            return misused(option == ':' ? "a folder goes after " : "unknown option ", argv[optind - 1]);
        }
    }
    if (optind < argc)
        return dispatch(simrun, command, argv + optind, argc - optind);
    fputs(USAGE, stderr);
    return SIMRUN_BAD_INPUT;
}

int main(int argc, char **argv)
{
    // PoCL would compile each kernel a second time for its launch size, which gains nothing here.
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    SimrunRanks ranks = {0};
    if (!ranks_begin(argv, &ranks))
        return SIMRUN_FAILED;
    // Rank 0 speaks for all.
    if (ranks.rank > 0)
        stdout = stderr = fopen("/dev/null", "we");
    Simrun *simrun = simrun_new();
    if (!simrun)
        return SIMRUN_FAILED;
    Command command = {.options = {.progress = show_progress, .context = &command, .ranks = &ranks}};
    SimrunStatus status = follow_arguments(simrun, &command, argc, argv);
    fputs(command.shows_progress ? "\r\033[K" : "", stderr);
    if (!command.quiet && (fputs(simrun_output(simrun), stdout) == EOF || fflush(stdout) != 0)) {
        perror("simrun: error: cannot write the output");
        status = SIMRUN_FAILED;
    }
    fputs(simrun_messages(simrun), stderr);
    simrun_free(simrun);
    ranks_end(&ranks, status);
    return (int)status;
}
