CREATE TABLE loans (id INTEGER PRIMARY KEY, title TEXT, weeks INTEGER);
INSERT INTO loans VALUES (1, 'Tides', 2), (2, 'Moss', 2);
