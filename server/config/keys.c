#include "server/config/keys.h"

#include "storage/table/settings.h"

// Each list has names between spaces. "name*" stands for any ending, and "name=text" is known only
// with that text, which is how ramet behaves anyway. "name/" is known only without elements in it.

static const char SERVER_KEYS[] =
    "background_pool_size backups default_database default_profile default_replica_name "
    "default_replica_path display_name distributed_ddl host_name http_allowed_hosts "
    "http_allowed_origins http_port https_port include_from interserver_http_credentials "
    "interserver_http_host interserver_http_port interserver_https_host interserver_https_port "
    "kafka keep_alive_timeout listen_host listen_try logger macros max_concurrent_queries "
    "max_connections max_server_memory_usage max_server_memory_usage_to_ram_ratio merge_tree "
    "openSSL opentelemetry_span_log part_log path profiles prometheus query_log quotas "
    "remote_servers remote_url_allow_hosts roles storage_configuration tcp_port tcp_port_secure "
    "timezone uncompressed_cache_size user_directories user_files_path users users_config "
    "zookeeper "
    // What ClickHouse's stock files have, and only tunes or feeds something that ramet lacks.
    "access_control_improvements access_control_path allow_implicit_no_password=1 "
    "allow_no_password=1 allow_plaintext_password=1 async_load_databases background_* "
    "bcrypt_workfactor builtin_dictionaries_reload_interval compiled_expression_cache_* "
    "compression concurrent_threads_* custom_cached_disks_base_directory custom_settings_prefixes "
    "default_password_type default_session_timeout=60 dictionaries_config dictionaries_lazy_load "
    "encryption_codecs format_schema_path google_protos_path graphite_rollup_example grpc "
    "http_options_response index_mark_cache_size index_uncompressed_cache_size mark_cache_size "
    "ldap_servers/ ssh_server/ max_session_timeout=3600 max_thread_pool_size mlock_executable "
    "mmap_cache_size query_cache "
    "query_condition_cache_size remap_executable send_crash_reports "
    "show_addresses_in_stack_traces tmp_path top_level_domains_* total_memory_* url_scheme_mappers "
    "user_defined_executable_functions_config user_scripts_path validate_tcp_client_information "
    "wait_dictionaries_load_at_startup "
    "aggregated_zookeeper_log asynchronous_insert_log asynchronous_metric_log backup_log "
    "blob_storage_log crash_log error_log latency_log metric_log processors_profile_log "
    "query_metric_log query_thread_log query_views_log s3queue_log text_log trace_log "
    "zookeeper_connection_log";

#define HOST_KEYS "host port user password default_database priority secure compression"

struct section {
    const char *path; // "*" stands for any name
    const char *keys;
};

static const struct section SERVER_SECTIONS[] = {
    {"", SERVER_KEYS},
    {"logger", "level log errorlog size count console async compress"},
    {"zookeeper", "node* root identity session_timeout_ms operation_timeout_ms"},
    {"zookeeper.node*", "host port secure"},
    {"distributed_ddl", "path task_max_lifetime max_tasks_in_queue replicas_path pool_size "
                        "cleanup_delay_period"},
    {"prometheus", "endpoint port metrics events asynchronous_metrics errors status_info"},
    {"remote_servers.*.shard*", "weight internal_replication name replica*"},
    {"remote_servers.*.shard*.replica*", HOST_KEYS},
    {"remote_servers.*.node", HOST_KEYS " weight"},
    {"interserver_http_credentials", "user password"},
    {"user_directories", "users_xml local_directory"},
};

static const struct section USERS_FILE = {"", "users roles profiles quotas include_from"};
static const struct section USER = {
    "users.*", "password password_sha256_hex password_double_sha1_hex no_password networks profile "
               "quota grants allow_databases databases default_database valid_until "
               "access_management named_collection_control show_named_collections*"};

static bool matches(struct slice pattern, const struct xml *node) {
    struct slice name = slice_split(&pattern, '=');
    if (pattern.size && !slice_is(pattern, node->text)) return false;
    char last = name.data[name.size - 1];
    if (last == '/')
        return !node->children.count && slice_is(SLICE(name.data, name.size - 1), node->name);
    if (last != '*') return slice_is(name, node->name);
    return strncmp(node->name, name.data, name.size - 1) == 0;
}

static void add_unknown(const struct xml *node, const char *advice, struct arena *arena,
                        struct name_list *out) {
    ARENA_PUSH(arena, out,
               arena_printf(arena, "%s, line %lu: <%s> is unknown to ramet, and has no effect.%s",
                            node->origin, node->line, node->name, advice));
}

static void check_key(const struct xml *node, const char *keys, struct arena *arena,
                      struct name_list *out) {
    for (struct slice rest = slice_of(keys); rest.size;)
        if (matches(slice_split(&rest, ' '), node)) return;
    const char *guess = "";
    for (struct slice rest = slice_of(keys); rest.size && !*guess;) {
        const char *key = slice_split(&rest, ' ').data;
        AUTO_FREE char *name = mem_strndup(key, strcspn(key, " *=/"));
        if (!text_equal(name, node->name) && text_distance(name, node->name) <= 2)
            guess = arena_printf(arena, " Did you mean <%s>?", name);
    }
    add_unknown(node, guess, arena, out);
}

static void check_section(const struct xml *node, struct section section, struct arena *arena,
                          struct name_list *out) {
    struct slice rest = slice_of(section.path), step = slice_split(&rest, '.');
    EACH (child, &node->children) {
        if (!step.size)
            check_key(*child, section.keys, arena, out);
        else if (matches(step, *child))
            check_section(*child, (struct section){rest.size ? rest.data : "", section.keys}, arena,
                          out);
    }
}

void config_list_unknown(const struct config *config, struct arena *arena, struct name_list *out) {
    for (size_t i = 0; i < COUNT_OF(SERVER_SECTIONS); i++)
        check_section(config->root, SERVER_SECTIONS[i], arena, out);
    if (config->users != config->root) check_section(config->users, USERS_FILE, arena, out);
    check_section(config->users, USER, arena, out);
    const struct xml *defaults = xml_find(config->root, "merge_tree");
    for (size_t i = 0; defaults && i < defaults->children.count; i++) {
        const struct xml *item = defaults->children.items[i];
        if (!setting_find(table_setting_list(), slice_of(item->name)))
            add_unknown(item, " See system.merge_tree_settings.", arena, out);
    }
}

static int check_table_defaults(const struct xml *section, struct error *err) {
    struct table_settings settings;
    for (size_t i = 0; section && i < section->children.count; i++) {
        const struct xml *item = section->children.items[i];
        const struct setting *setting = table_setting_find(item->name);
        if (!setting || !setting_set(setting, &settings, slice_of(item->text), err)) continue;
        error_prefix(err, "In <merge_tree>: ");
        return xml_blame(item, err);
    }
    return 0;
}

int config_check_values(const struct config *config, struct error *err) {
    static const char *const numbers[] = {"keep_alive_timeout",
                                          "max_concurrent_queries",
                                          "max_connections",
                                          "background_pool_size",
                                          "zookeeper.session_timeout_ms",
                                          "zookeeper.operation_timeout_ms",
                                          "distributed_ddl.task_max_lifetime",
                                          "distributed_ddl.max_tasks_in_queue"};
    static const char *const switches[] = {"prometheus.metrics", "prometheus.events",
                                           "prometheus.asynchronous_metrics", "prometheus.errors"};
    const struct xml *root = config->root, *endpoint = xml_find(root, "prometheus.endpoint");
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(xml_uint(root, numbers[i], &(uint64_t){0}, err));
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        TRY(xml_bool(root, switches[i], &(bool){0}, err));
    TRY(xml_port(root, "prometheus.port", &(uint16_t){0}, err));
    if (endpoint && (*endpoint->text != '/' || !endpoint->text[1])) {
        error_set(err, ERR_INVALID_CONFIG_PARAMETER, "", "<endpoint> must be a path like /metrics");
        return xml_blame(endpoint, err);
    }
    return check_table_defaults(xml_find(root, "merge_tree"), err);
}
