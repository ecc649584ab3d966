#include "pipeline/run/observer.h"

static void ignore_span(void *context, const Span *span)
{
    (void)context, (void)span;
}

static void ignore_progress(void *context, double fraction, const Statistics *so_far)
{
    (void)context, (void)fraction, (void)so_far;
}

static void ignore_note(void *context, const char *topic, const char *text)
{
    (void)context, (void)topic, (void)text;
}

static void ignore_setup(void *context, const SetupStep *step)
{
    (void)context, (void)step;
}

const Observer SILENT_OBSERVER = {ignore_span, ignore_progress, ignore_note, ignore_setup, NULL};
