CREATE TABLE facts (id UInt64, name String, uint8 UInt8, uint16 UInt16, uint32 UInt32, uint64 UInt64, int8 Int8, int16 Int16, int32 Int32, int64 Int64, float32 Float32, float64 Float64, day Date, at DateTime, uuid UUID, v4 IPv4, v6 IPv6) ENGINE = Memory
INSERT INTO facts VALUES (1, 'one', 7, 7, 7, 7, 7, 7, 7, 7, 0.5, 0.25, '2024-02-29', 1700000000, '61f0c404-5cb3-11e7-907b-a6006ad3dba0', '10.0.0.1', '::1'), (5, '', 120, 120, 120, 120, 120, 120, 120, 120, -8, -9, 0, 0, '00000000-0000-0000-0000-000000000000', '0.0.0.0', '::')
CREATE DICTIONARY known (id UInt64, name String DEFAULT '?', uint8 UInt8, uint16 UInt16, uint32 UInt32, uint64 UInt64, int8 Int8, int16 Int16, int32 Int32, int64 Int64, float32 Float32, float64 Float64, day Date, at DateTime, uuid UUID, v4 IPv4, v6 IPv6) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE facts)) LAYOUT(HASHED()) LIFETIME(0)
CREATE TABLE joined (id UInt8, name String) ENGINE = Join(ANY, LEFT, id)
INSERT INTO joined VALUES (1, 'one'), (5, '')
CREATE TABLE links (id UInt64, parent UInt64) ENGINE = Memory
INSERT INTO links VALUES (1, 0), (2, 1), (5, 2), (6, 5)
CREATE DICTIONARY tree (id UInt64, parent UInt64 HIERARCHICAL) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE links)) LAYOUT(FLAT()) LIFETIME(0)
