CREATE TABLE facts (id UInt64, name String, n Int64, x Float64, day Date, at DateTime, uuid UUID, v4 IPv4, v6 IPv6) ENGINE = Memory
INSERT INTO facts VALUES (1, 'one', 7, 0.5, '2024-02-29', 1700000000, '61f0c404-5cb3-11e7-907b-a6006ad3dba0', '10.0.0.1', '::1'), (5, '', 120, -8, 0, 0, '00000000-0000-0000-0000-000000000000', '0.0.0.0', '::')
CREATE DICTIONARY known (id UInt64, name String DEFAULT '?', n Int64, x Float64, day Date, at DateTime, uuid UUID, v4 IPv4, v6 IPv6) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE facts)) LAYOUT(HASHED()) LIFETIME(0)
CREATE TABLE joined (id UInt8, name String) ENGINE = Join(ANY, LEFT, id)
INSERT INTO joined VALUES (1, 'one'), (5, '')
