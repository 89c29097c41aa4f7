// Runs robertson.cfg in CVODE, with its Jacobian and a solver for each core.
// usage: cvode_robertson TOLERANCE ABSOLUTE_TOLERANCE; prints the seconds, then the last value of `a` at each point
#include <cvode/cvode.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdio.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

#include "base/clock.h"

enum { POINTS = 10000, STATES = 3, REPEATS = 3, MAX_STEPS = 1000000 };
static const double K2 = 3e7;
static const double K3 = 1e4;

static int slopes(double time, N_Vector state, N_Vector out, void *k1)
{
    (void)time;
    const double *y = N_VGetArrayPointer(state);
    double *slope = N_VGetArrayPointer(out);
    slope[0] = K3 * y[1] * y[2] - *(double *)k1 * y[0];
    slope[2] = K2 * y[1] * y[1];
    slope[1] = -slope[0] - slope[2];
    return 0;
}

static int jacobian(double time, N_Vector state, N_Vector slope, SUNMatrix out, void *k1, N_Vector a, N_Vector b,
                    N_Vector c)
{
    (void)time, (void)slope, (void)a, (void)b, (void)c;
    const double *y = N_VGetArrayPointer(state);
    const double first[STATES] = {-*(double *)k1, K3 * y[2], K3 * y[1]};
    const double last[STATES] = {0, 2 * K2 * y[1], 0};
    for (int i = 0; i < STATES; i++) {
        double *column = SUNDenseMatrix_Column(out, i);
        column[0] = first[i];
        column[1] = -first[i] - last[i];
        column[2] = last[i];
    }
    return 0;
}

static void sweep(double tolerance, double absolute_tolerance, double *ends)
{
#pragma omp parallel
    {
        SUNContext context = NULL;
        SUNContext_Create(0, &context);
        N_Vector state = N_VNew_Serial(STATES, context);
        SUNMatrix matrix = SUNDenseMatrix(STATES, STATES, context);
        SUNLinearSolver linear = SUNLinSol_Dense(state, matrix, context);
        void *solver = CVodeCreate(CV_BDF, context);
        double k1 = 0;
        N_VConst(0, state);
        CVodeInit(solver, slopes, 0, state);
        CVodeSetUserData(solver, &k1);
        CVodeSStolerances(solver, tolerance, absolute_tolerance);
        CVodeSetMaxNumSteps(solver, MAX_STEPS);
        CVodeSetLinearSolver(solver, linear, matrix);
        CVodeSetJacFn(solver, jacobian);
#pragma omp for schedule(dynamic, 16)
        for (int point = 0; point < POINTS; point++) {
            double reached = 0;
            k1 = 0.004 * pow(100, point / (POINTS - 1.0));
            N_VConst(0, state);
            N_VGetArrayPointer(state)[0] = 1;
            CVodeReInit(solver, 0, state);
            ends[point] = CVode(solver, 1e5, state, &reached, CV_NORMAL) < 0 ? NAN : N_VGetArrayPointer(state)[0];
        }
        CVodeFree(&solver);
        SUNLinSolFree(linear);
        SUNMatDestroy(matrix);
        N_VDestroy(state);
        SUNContext_Free(&context);
    }
}

int main(int argc, char **argv)
{
    static double ends[POINTS];
    if (argc != 3)
        return EXIT_FAILURE;
    double least = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        double start = seconds_now();
        sweep(strtod(argv[1], NULL), strtod(argv[2], NULL), ends);
        least = fmin(least, seconds_now() - start);
    }
    printf("%g\n", least);
    for (int point = 0; point < POINTS; point++)
        printf("%.17g\n", ends[point]);
    return EXIT_SUCCESS;
}
