#include "kernels/team.h"

#include "core/sizes.h"

#include <stdlib.h>

typedef struct {
    Engine base;
    Engine *member[MAX_MEMBERS];
} Team;

int team_size(const Engine *engine)
{
    return engine->members ? engine->members : 1;
}

Engine *team_member(Engine *engine, int number)
{
    return engine->members ? ((Team *)engine)->member[number] : engine;
}

int team_in_host_memory(const Engine *engine)
{
    int count = 0;
    for (int i = 0; i < engine->members; i++)
        count += ((const Team *)engine)->member[i]->uses_host_memory;
    return engine->members ? count : engine->uses_host_memory;
}

static Engine *owner_of(Engine *engine, int slot)
{
    return ((Team *)engine)->member[slot % engine->members];
}

static bool team_prepare(Engine *engine, const Work *work, RingSize ring, Error *error)
{
    for (int i = 0; i < engine->members; i++) {
        Engine *member = team_member(engine, i);
        if (!member->ops->prepare(member, work, ring, error))
            return false;
    }
    return true;
}

static bool team_await(Engine *engine, Error *error)
{
    bool built = true;
    for (int i = engine->members - 1; i >= 0; i--)
        built &= engine_await(team_member(engine, i), error);
    return built;
}

static void *team_slot_memory(Engine *engine, int slot, BufferId buffer)
{
    Engine *owner = owner_of(engine, slot);
    return owner->ops->slot_memory(owner, slot / engine->members, buffer);
}

static bool team_start(Engine *engine, int slot, const Step *step, Error *error)
{
    Engine *owner = owner_of(engine, slot);
    for (int i = 0; step->keeps_input && step->input_bytes > 0 && i < engine->members; i++) {
        Engine *member = team_member(engine, i);
        if (member != owner &&
            !member->ops->keep(member, step, team_slot_memory(engine, slot, BUFFER_INPUT), error))
            return false;
    }
    return owner->ops->start(owner, slot / engine->members, step, error);
}

static bool team_finish(Engine *engine, int slot, Outcome *outcome, Error *error)
{
    Engine *owner = owner_of(engine, slot);
    return owner->ops->finish(owner, slot / engine->members, outcome, error);
}

static void close_members(Engine *const *member, int count)
{
    for (int i = 0; i < count; i++)
        member[i]->ops->close(member[i]);
}

static void team_close(Engine *engine)
{
    close_members(((Team *)engine)->member, engine->members);
    free(engine);
}

Engine *team_open(Engine *const *member, int count, int lead, Error *error)
{
    static const EngineOps OPS = {team_prepare, team_slot_memory,    team_start,
                                  team_finish,  .close = team_close, .await = team_await};
    Team *self = allocate(sizeof *self, error);
    if (!self) {
        close_members(member, count);
        return NULL;
    }
    Engine *team = &self->base;
    *team = *member[lead];
    team->ops = &OPS;
    team->members = count;
    team->lead = lead;
    for (int i = 0; i < count; i++) {
        self->member[i] = member[i];
        team->uses_host_memory |= member[i]->uses_host_memory;
        team->memory = min64(team->memory, member[i]->memory);
        team->largest_buffer = min64(team->largest_buffer, member[i]->largest_buffer);
        team->searching = (Searching)min64(team->searching, member[i]->searching);
    }
    return team;
}
