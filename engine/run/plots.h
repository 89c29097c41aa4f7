// Chooses the plots that answer a run's question.
#pragma once

#include "output/plot.h"
#include "plan/plan.h"

typedef LIST(Plot *) PlotList;

PlotList choose_plots(Arena *arena, const Plan *plan);
