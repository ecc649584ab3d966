#include "pipeline/run/engine_notes.h"

#include "kernels/team.h"

/* Shorter steps are only in the trace. */
#define NOTABLE_SECONDS 0.005

void note_kernels(Engine *engine, const Observer *observer)
{
    for (int i = 0; i < team_size(engine); i++)
        if (team_member(engine, i)->notes[0])
            observer->note(observer->context, "kernel", team_member(engine, i)->notes);
}

static void note_log(SetupLog *log, const Observer *observer)
{
    SetupStep steps[MAX_SETUP_STEPS];
    int count = setup_log_take(log, steps);
    Text text = {0};
    for (const SetupStep *step = steps; step < steps + count; step++) {
        observer->setup(observer->context, step);
        double seconds = step->time.end - step->time.start;
        if (seconds >= NOTABLE_SECONDS)
            text_printf(&text, "%s%s %.2f s", text.length ? ", " : "", step->name, seconds);
    }
    if (text.length > 0)
        observer->note(observer->context, "setup", text_string(&text));
    text_free(&text);
}

void note_setup(Engine *engine, const Observer *observer)
{
    for (int i = 0; i < team_size(engine); i++)
        if (team_member(engine, i)->setup)
            note_log(team_member(engine, i)->setup, observer);
}
