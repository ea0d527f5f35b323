#include "server/context/profiles.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mutex.h"
#include "server/access/access.h"
#include "server/access/change.h"

enum { MAX_PROFILES_APPLIED = 1000 };

// Settings are copied freely, so their constraints are never freed; equal ones are shared.
STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map known_constraints;

struct application {
    struct query_settings *settings;
    const struct entities *entities;           // NULL to leave out the profiles that are named
    const struct query_settings *chosen_under; // or NULL; the settings of a user who chooses it
    size_t profiles;
};

static void constrain(struct query_settings *settings, struct constraint added) {
    const struct constraints *old = settings->constraints;
    AUTO_FREE struct constraints *list =
        mem_alloc(sizeof *list + ((old ? old->count : 0) + 1) * sizeof added);
    for (size_t i = 0; old && i < old->count; i++)
        if (old->items[i].setting != added.setting)
            memcpy(&list->items[list->count++], &old->items[i], sizeof added);
    struct constraint *last = &list->items[list->count++]; // field by field, so padding stays zero
    last->setting = added.setting;
    last->min = added.min;
    last->max = added.max;
    last->writability = added.writability;
    struct slice bytes = SLICE(list, sizeof *list + list->count * sizeof added);
    LOCK(&mutex);
    if (!map_get(&known_constraints, bytes)) map_put(&known_constraints, bytes, MOVE(list));
    settings->constraints = map_get(&known_constraints, bytes);
}

static int read_bound(const struct setting *setting, const struct ast *literal, double *out,
                      struct error *err) {
    if (!literal) return 0;
    if (setting->kind == SETTING_TEXT)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The setting %s is text, and has no MIN or MAX",
                    setting->name);
    AUTO(arena) arena = {0};
    AUTO(buffer) text = {0};
    struct query_settings scratch;
    TRY(setting_set(setting, &scratch, ast_setting_text(&arena, literal), err));
    setting_print(setting, &scratch, &text);
    *out = strtod(buffer_text(&text), NULL);
    return 0;
}

static int apply_constraint(const struct application *self, const struct setting *setting,
                            const struct profile_element *element, struct error *err) {
    struct constraint old = query_setting_constraint(self->settings, setting), new = old;
    TRY(read_bound(setting, element->min, &new.min, err));
    TRY(read_bound(setting, element->max, &new.max, err));
    if (element->writability && (!self->chosen_under || element->writability == CONSTANT))
        new.writability = element->writability;
    if (self->chosen_under) new.min = MAX(new.min, old.min), new.max = MIN(new.max, old.max);
    constrain(self->settings, new);
    return 0;
}

static int apply_setting(const struct application *self, const struct profile_element *element,
                         struct error *err) {
    const struct setting *setting = NULL;
    struct slice name = slice_of(element->setting);
    TRY(query_setting_get(name, &setting, err));
    if (element->min || element->max || element->writability)
        TRY(apply_constraint(self, setting, element, err));
    if (!element->value) return 0;
    AUTO(arena) arena = {0};
    struct slice value = ast_setting_text(&arena, element->value);
    if (self->chosen_under) {
        struct query_settings attempt = *self->chosen_under;
        TRY(query_settings_set(&attempt, name, value, err));
    }
    return query_settings_define(self->settings, name, value, err);
}

static int apply_elements(struct application *self, const struct profile_elements *elements,
                          struct error *err);

static int apply_named(struct application *self, const char *name, struct error *err) {
    const struct entity *profile = NULL;
    if (!self->entities) return 0;
    if (entities_get(self->entities, ENTITY_PROFILE, name, &profile, err))
        return text_equal(name, "default") ? 0 : error_nonzero(err->code);
    if (++self->profiles > MAX_PROFILES_APPLIED)
        return FAIL(err, ERR_TOO_DEEP_RECURSION, "Profiles inherit from each other over %d times",
                    MAX_PROFILES_APPLIED);
    return apply_elements(self, &profile->clauses.settings, err);
}

static int apply_elements(struct application *self, const struct profile_elements *elements,
                          struct error *err) {
    EACH (element, elements)
        TRY(element->profile ? apply_named(self, element->profile, err)
                             : apply_setting(self, element, err));
    return 0;
}

int profiles_apply(struct query_settings *settings, const struct authority *authority,
                   const char *common, struct error *err) {
    struct application self = {settings, authority->entities};
    TRY(apply_named(&self, common, err));
    if (!authority->user) return 0;
    EACH (profile, &authority->entities->of[ENTITY_PROFILE])
        if (authority_is_among(authority, &(*profile)->clauses.to))
            TRY(apply_elements(&self, &(*profile)->clauses.settings, err));
    EACH (enabled, &authority->roles)
        TRY(apply_elements(&self, &enabled->role->clauses.settings, err));
    return apply_elements(&self, &authority->user->clauses.settings, err);
}

int profile_choose(struct query_settings *settings, struct slice name, struct error *err) {
    AUTO(entities) *entities = access_entities();
    AUTO_FREE char *text = mem_strndup(name.data, name.size);
    struct query_settings chosen = *settings;
    TRY(apply_named(&(struct application){&chosen, entities, settings}, text, err));
    *settings = chosen;
    return 0;
}

int profile_elements_check(const struct profile_elements *elements, struct error *err) {
    struct query_settings scratch = *query_settings_default();
    return apply_elements(&(struct application){&scratch}, elements, err);
}

int profiles_check(const struct entities *entities, const struct entity **culprit,
                   struct error *err) {
    for (size_t kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        EACH (entity, &entities->of[kind]) {
            if (!(*entity)->from_xml ||
                (!entity_check_links(entities, *entity, err) &&
                 !profile_elements_check(&(*entity)->clauses.settings, err)))
                continue;
            *culprit = *entity;
            error_prefix(err, "In users.xml, for the %s %s: ", entity_noun(kind), (*entity)->key);
            return error_nonzero(err->code);
        }
    }
    return 0;
}
