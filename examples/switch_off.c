// Drives three cells with different currents, switches those off halfway, and prints the peaks before and after.
#include <simrun.h>

#include <stdio.h>

int main(void)
{
    Simrun *simrun = simrun_new();
    const char *settings[] = {"duration=100", "dt=0.01", "measure.early=max(V)", "measure.late=max(V when t > 70)"};
    SimrunParameter currents = {"I", (double[]){0, 10, 20}, 3};
    SimrunColumn early, late;
    bool failed = simrun_load(simrun, (SimrunInput){"hodgkin_huxley", settings, 4}, &currents, 1) ||
                  simrun_advance(simrun, 50) || simrun_set(simrun, (SimrunParameter){"I", (double[]){0}, 1}) ||
                  simrun_advance(simrun, 100) || simrun_read(simrun, "measures", "early", &early) ||
                  simrun_read(simrun, "measures", "late", &late);
    for (size_t cell = 0; !failed && cell < early.rows; cell++)
        printf("%.0f mV, then %.0f mV\n", early.values[cell], late.values[cell]);
    fputs(simrun_messages(simrun), stderr);
    simrun_free(simrun);
    return failed;
}
