-- Two small tables with NULLs, ties and awkward values, which the recorded scripts query.
CREATE TABLE emp (id INT, name STRING, dept INT, pay DECIMAL(7,2), bonus DOUBLE, hired DATE, seen TIMESTAMP, tags ARRAY<STRING>);
INSERT INTO emp SELECT id, name, dept, pay, bonus, hired, seen, split(tags, ',') FROM (SELECT stack(7,
 1, 'Ana', 10, '1200.50', 1.5D, '2020-01-05', '2020-01-05 10:00:00.123456789', 'a,b',
 2, 'Bo', 10, '900', cast(null as double), '2020-01-07', '2020-01-05 10:00:05', 'b',
 3, 'Cy', 20, '900', 2.0D, '2021-03-01', '9999-12-31 23:59:59', cast(null as string),
 4, 'Di', 20, '3000.01', 4.25D, '2021-03-01', '1969-12-31 23:59:59.5', 'c,a,a',
 5, 'Ed', 20, 'none', 0.0D, '2019-12-31', 'none', 'd',
 6, 'Flo', cast(null as int), '50', -1.0D, 'none', '2020-01-05 10:00:05', 'e',
 7, cast(null as string), 40, '10.10', 8.0D, '2022-06-30', '2020-01-05 10:01:00', 'f') AS (id, name, dept, pay, bonus, hired, seen, tags)) given;
CREATE TABLE dept (id INT, title STRING, budget INT);
INSERT INTO dept VALUES (10, 'Sales', 2000), (20, 'Ops', 1000), (30, 'Empty', NULL), (NULL, 'Nobody', 5);
