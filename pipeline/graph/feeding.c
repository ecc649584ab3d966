#include "pipeline/graph/feeding.h"

static bool try_feeding(Planner *planner, const PlannedStage *planned)
{
    /* An index that is computed at once has a reader that is no stage. */
    if (!planned->temporary || !planned->stage->product || planned->readers != 1 ||
        planned->last_reader == planner->stages)
        return false;
    Stage *reader = planner->stage[planned->last_reader].stage;
    return reader->ops->take_product &&
           reader->ops->take_product(reader, planned->operand, planned->stage->product);
}

void feed_readers(Planner *planner)
{
    for (int i = 0; i < planner->stages; i++) {
        PlannedStage *planned = &planner->stage[i];
        if (planned->feeds || !try_feeding(planner, planned))
            continue;
        planned->feeds = true;
        for (PlannedStage *earlier = planner->stage; earlier < planned; earlier++)
            if (!earlier->feeds && earlier->last_reader >= i &&
                earlier->last_reader < planned->last_reader)
                earlier->last_reader = planned->last_reader;
    }
}
