#include "server/config/disks.h"

#include "base/setting.h"

static int check_elements(const struct xml *node, const char *known, struct error *err) {
    EACH (child, &node->children) {
        struct slice rest = slice_of(known), name = {0};
        while (rest.size && !slice_is(name = slice_split(&rest, ' '), (*child)->name)) continue;
        if (!slice_is(name, (*child)->name))
            return FAIL(err, ERR_NOT_IMPLEMENTED, "<%s> of <%s> is unknown or not implemented",
                        (*child)->name, node->name);
    }
    return 0;
}

static int repeated(const char *what, const char *name, struct error *err) {
    return FAIL(err, ERR_EXCESSIVE_ELEMENT_IN_CONFIG, "The %s %s is given twice", what, name);
}

static const char *folder_of(struct arena *arena, const char *path) {
    size_t size = strlen(path);
    while (size && path[size - 1] == '/') size--;
    return arena_printf(arena, "%.*s/", (int)size, path);
}

static int read_disk(const struct xml *node, struct arena *arena, struct disk_layout *layout,
                     struct error *err) {
    const char *path = xml_text(node, "path", ""), *type = xml_text(node, "type", "local");
    struct disk disk = {node->name, folder_of(arena, path)};
    if (!text_equal(type, "local"))
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Disks of type %s are not implemented", type);
    TRY(check_elements(node, "type path keep_free_space_bytes", err));
    TRY(xml_uint(node, "keep_free_space_bytes", &disk.keep_free_bytes, err));
    if (text_equal(disk.name, "default") && !*path)
        return layout->disks.items[0].keep_free_bytes = disk.keep_free_bytes, 0;
    if (path[0] != '/' || text_equal(disk.name, "default"))
        return FAIL(
            err, ERR_INVALID_CONFIG_PARAMETER,
            "Disk %s: every disk but default needs an absolute <path>, and default has none",
            disk.name);
    EACH (other, &layout->disks) {
        if (text_equal(other->name, disk.name)) return repeated("disk", disk.name, err);
        if (text_equal(other->folder, disk.folder)) return repeated("folder", disk.folder, err);
    }
    ARENA_PUSH(arena, &layout->disks, disk);
    return 0;
}

static int check_disk(const struct disk_layout *layout, const struct storage_policy *policy,
                      const char *name, struct error *err) {
    EACH (volume, &policy->volumes)
        EACH (disk, &volume->disks)
            if (text_equal(*disk, name)) return repeated("disk", name, err);
    EACH (disk, &layout->disks)
        if (text_equal(disk->name, name)) return 0;
    return FAIL(err, ERR_UNKNOWN_DISK, "Policy %s names the unknown disk %s", policy->name, name);
}

static int read_volume(const struct xml *node, const struct disk_layout *layout,
                       struct arena *arena, struct storage_policy *policy, struct error *err) {
    EACH (other, &policy->volumes)
        if (text_equal(other->name, node->name)) return repeated("volume", node->name, err);
    struct volume *volume = policy_add_volume(policy, node->name, arena);
    TRY(check_elements(node, "disk max_data_part_size_bytes perform_ttl_move_on_insert", err));
    TRY(xml_uint(node, "max_data_part_size_bytes", &volume->max_part_bytes, err));
    TRY(xml_bool(node, "perform_ttl_move_on_insert", &volume->moves_on_insert, err));
    EACH (child, &node->children) {
        if (!text_equal((*child)->name, "disk")) continue;
        TRY(check_disk(layout, policy, (*child)->text, err));
        ARENA_PUSH(arena, &volume->disks, (*child)->text);
    }
    if (volume->disks.count) return 0;
    return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG, "Volume %s has no <disk>", volume->name);
}

static int read_policy(const struct xml *node, struct arena *arena, struct disk_layout *layout,
                       struct error *err) {
    static const struct setting factor = {"move_factor", SETTING_FLOAT};
    const struct xml *volumes = xml_find(node, "volumes");
    struct storage_policy policy = {node->name};
    EACH (other, &layout->policies)
        if (text_equal(other->name, policy.name)) return repeated("policy", policy.name, err);
    if (!volumes || !volumes->children.count)
        return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG, "Policy %s has no <volumes>", policy.name);
    TRY(check_elements(node, "volumes move_factor", err));
    EACH (volume, &volumes->children) TRY(read_volume(*volume, layout, arena, &policy, err));
    const char *usual = policy.volumes.count > 1 ? "0.1" : "0";
    TRY(setting_set(&factor, &policy.move_factor, slice_of(xml_text(node, factor.name, usual)),
                    err));
    if (!(policy.move_factor >= 0 && policy.move_factor <= 1))
        return FAIL(err, ERR_INVALID_CONFIG_PARAMETER,
                    "The <move_factor> of %s must be from 0 to 1", policy.name);
    ARENA_PUSH(arena, &layout->policies, policy);
    return 0;
}

static int read_section(const struct xml *section, struct arena *arena, struct disk_layout *layout,
                        struct error *err) {
    const struct xml *disks = xml_find(section, "disks"), *policies = xml_find(section, "policies");
    TRY(check_elements(section, "disks policies", err));
    if (disks)
        EACH (disk, &disks->children) TRY(read_disk(*disk, arena, layout, err));
    if (policies)
        EACH (policy, &policies->children) TRY(read_policy(*policy, arena, layout, err));
    return 0;
}

int config_disk_layout(const struct config *config, struct arena *arena, struct disk_layout *out,
                       struct error *err) {
    const struct xml *section = xml_find(config->root, "storage_configuration");
    *out = (struct disk_layout){0};
    ARENA_PUSH(arena, &out->disks, {"default", config->data_folder});
    if (section && read_section(section, arena, out, err)) {
        error_prefix(err, "In <storage_configuration>: ");
        return error_nonzero(err->code);
    }
    layout_add_default(out, arena);
    return 0;
}
