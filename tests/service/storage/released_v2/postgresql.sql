CREATE TABLE apps (
    id bigint NOT NULL,
    name text NOT NULL,
    changes bigint DEFAULT 0 NOT NULL,
    day bigint DEFAULT 0 NOT NULL,
    new_users bigint DEFAULT 0 NOT NULL
);
ALTER TABLE apps ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME apps_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE batches (
    digest text NOT NULL,
    "time" double precision NOT NULL,
    expires double precision NOT NULL
);
CREATE TABLE credentials (
    digest text NOT NULL,
    app bigint NOT NULL,
    profile bigint
);
CREATE TABLE evidence (
    profile bigint NOT NULL,
    item bigint NOT NULL,
    kind smallint NOT NULL,
    purpose smallint NOT NULL,
    moment bigint NOT NULL,
    amount double precision NOT NULL,
    value double precision NOT NULL,
    "time" double precision NOT NULL
);
CREATE TABLE items (
    id bigint NOT NULL,
    normal text NOT NULL,
    key text NOT NULL,
    type smallint NOT NULL,
    same_as bigint
);
ALTER TABLE items ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME items_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE links (
    item bigint NOT NULL,
    app bigint NOT NULL,
    role text NOT NULL,
    "position" integer NOT NULL,
    target bigint NOT NULL,
    founding smallint DEFAULT 1 NOT NULL
);
CREATE TABLE listings (
    item bigint NOT NULL,
    app bigint NOT NULL,
    key text NOT NULL,
    name text,
    maker text,
    seconds double precision,
    attributes text,
    released double precision,
    public smallint NOT NULL
);
CREATE TABLE pool (
    name text NOT NULL,
    schema_version integer NOT NULL,
    secret_check text NOT NULL,
    catalogue_revision bigint DEFAULT 0 NOT NULL,
    fitting_until double precision DEFAULT 0 NOT NULL
);
CREATE TABLE profiles (
    id bigint NOT NULL,
    person text NOT NULL,
    app bigint NOT NULL,
    created double precision NOT NULL,
    written double precision NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    persona bigint,
    discoverable smallint DEFAULT 0 NOT NULL,
    handle text,
    pen_name text
);
ALTER TABLE profiles ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME profiles_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE questions (
    profile bigint NOT NULL,
    item bigint NOT NULL,
    "time" double precision NOT NULL
);
CREATE TABLE reviews (
    id text NOT NULL,
    profile bigint NOT NULL,
    item bigint NOT NULL,
    text text NOT NULL,
    value double precision,
    sentiment double precision NOT NULL,
    public smallint NOT NULL,
    "time" double precision NOT NULL
);
CREATE TABLE shares (
    profile bigint NOT NULL,
    app bigint NOT NULL
);
CREATE TABLE spellings (
    item bigint NOT NULL,
    app bigint NOT NULL,
    key text NOT NULL
);
CREATE TABLE votes (
    review text NOT NULL,
    profile bigint NOT NULL,
    vote text NOT NULL
);
INSERT INTO apps OVERRIDING SYSTEM VALUE VALUES (2, 'scores', 7, 20833, 2);
INSERT INTO apps OVERRIDING SYSTEM VALUE VALUES (1, 'player', 43, 20833, 7);
INSERT INTO batches VALUES ('d3a680a8671f7e359025456bbf78716f', 1800086400, 1800086520);
INSERT INTO credentials VALUES ('4baacefbab99a5e2e0d9da82ec92655ca12b246fef3374c1ce31ff0dbfe7bb69', 1, NULL);
INSERT INTO credentials VALUES ('1ad489eddcef5e2e2615ce611e355f27f27ec20729728b88116488b5620a2561', 2, NULL);
INSERT INTO credentials VALUES ('9e2c459c0b158cbfaa654ebd3b602e5a60312eb724de466a2b0126e6c540a75e', 1, 7);
INSERT INTO evidence VALUES (1, 2, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (1, 3, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (1, 5, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (1, 6, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (2, 1, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (2, 3, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (2, 4, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (2, 5, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (2, 6, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (3, 1, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (3, 2, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (3, 3, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (3, 4, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (3, 5, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (3, 6, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (4, 1, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (4, 2, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (4, 3, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (4, 4, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (4, 5, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (4, 6, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (5, 1, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (5, 2, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (5, 4, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (5, 5, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (6, 1, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (6, 3, 0, 0, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (6, 4, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (6, 6, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (7, 1, 0, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (7, 7, 0, 0, 0, 1, 0.5, 1800000000);
INSERT INTO evidence VALUES (7, 9, 0, 0, 0, 1, 0.75, 1800000000);
INSERT INTO evidence VALUES (7, 10, 2, 0, 1799999400000001, 1, 0.9, 1799999400);
INSERT INTO evidence VALUES (7, 2, 2, 0, 0, 12, 1, 1800000000);
INSERT INTO evidence VALUES (7, 4, 3, 0, 1800000000000001, 1, 0.1, 1800000000);
INSERT INTO evidence VALUES (8, 16, 0, 2, 0, 1, 0.25, 1800000000);
INSERT INTO evidence VALUES (2, 1, 1, 0, 0, 0.6, 0.17572, 1800000000);
INSERT INTO evidence VALUES (7, 1, 1, 0, 0, 1, 1, 1800000000);
INSERT INTO evidence VALUES (2, 2, 0, 0, 0, 1, 0.5, 1800086400);
INSERT INTO evidence VALUES (3, 5, 3, 0, 1800086400000001, 1, 0.1, 1800086400);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (1, 'album:jazz0', 'album:jazz0', 3, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (2, 'album:jazz1', 'album:jazz1', 3, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (4, 'album:metal0', 'album:metal0', 3, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (5, 'album:metal1', 'album:metal1', 3, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (6, 'album:metal2', 'album:metal2', 3, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (8, 'person:name:bjork', 'person:name:Björk', 4, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (9, 'recording:name:bjork|joga|', 'recording:name:Björk|Jóga', 1, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (10, 'recording:partita', 'recording:partita', 1, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (12, 'person:name:nighttrio', 'person:name:The Night Trio', 4, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (7, 'album:old key', 'album:old key', 3, 3);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (11, 'album:name:nighttrio|bluehours|', 'album:name:The Night Trio|Blue Hours', 3, 3);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (3, 'album:jazz2', 'album:jazz2', 3, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (18, 'concert:spring', 'concert:spring', 5, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (19, 'person:name:bach', 'person:name:Bach', 4, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (17, 'composition:partita', 'composition:partita', 0, 16);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (16, 'composition:name:bach|partita|', 'composition:partita', 0, NULL);
INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (22, 'person:listener:0000000000000003', 'person:listener:0000000000000003', 4, NULL);
INSERT INTO links VALUES (9, 1, 'performer', 0, 8, 1);
INSERT INTO links VALUES (3, 1, 'performer', 0, 12, 1);
INSERT INTO links VALUES (16, 2, 'composer', 0, 19, 1);
INSERT INTO links VALUES (16, 2, 'composer', 1, 19, 1);
INSERT INTO links VALUES (10, 2, 'composition', 2, 16, 1);
INSERT INTO links VALUES (18, 2, 'programme', 3, 16, 1);
INSERT INTO links VALUES (5, 2, 'composer', 1, 19, 0);
INSERT INTO listings VALUES (3, 1, 'album:jazz2', 'Blue Hours', 'The Night Trio', NULL, NULL, NULL, 0);
INSERT INTO listings VALUES (16, 2, 'composition:partita', 'Partita', 'Bach', 900, '{"tempo":54.0,"mode":"minor"}', 1800000000, 1);
INSERT INTO listings VALUES (10, 2, 'recording:partita', NULL, NULL, NULL, NULL, 1800000000, 0);
INSERT INTO listings VALUES (18, 2, 'concert:spring', NULL, NULL, NULL, NULL, 1800000000, 0);
INSERT INTO listings VALUES (5, 2, 'album:metal1', 'Fjörd', NULL, NULL, NULL, 1800086400, 0);
INSERT INTO pool VALUES ('00000000000000000000000000000001', 2, '4f51a52fce69fff9f7878bd3e1a3c956', 3, 1800086401);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (1, '27304a672b418460f2a07acca44bfa32', 1, 1800000000, 1800000000, 1, NULL, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (4, '7116cdd9bdaf4a2e7ef9bf773bbb5497', 1, 1800000000, 1800000000, 1, NULL, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (5, 'db0e46abc022a2f686f24094e8f90cbf', 1, 1800000000, 1800000000, 1, NULL, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (6, '12edcecc3d9604b2106f1f9005e16b76', 1, 1800000000, 1800000000, 1, NULL, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (8, '835706c002fc5c399dc50642fc1f2a4a', 2, 1800000000, 1800000000, 1, NULL, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (9, 'e3d9ee304cd9853680425cd7847b610c', 2, 1800000000, 1800000000, 0, 19, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (7, '835706c002fc5c399dc50642fc1f2a4a', 1, 1800000000, 1800000000, 5, 22, 1, '0000000000000003', 'Blue Note');
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (2, '5e7ae7a9015a03775de01d355848ca28', 1, 1800000000, 1800086400, 3, NULL, 0, NULL, NULL);
INSERT INTO profiles OVERRIDING SYSTEM VALUE VALUES (3, '1d5bf1ccfe0275b76605fcb3dca37740', 1, 1800000000, 1800086400, 2, NULL, 0, NULL, NULL);
INSERT INTO questions VALUES (7, 4, 1800000000);
INSERT INTO reviews VALUES ('0000000000000004', 7, 1, 'It''s superb;
play it 100% loud?', 1, 0.78101, 1, 1800000000);
INSERT INTO reviews VALUES ('0000000000000005', 2, 1, 'Bland.', NULL, 0.17572, 0, 1800000000);
INSERT INTO shares VALUES (7, 2);
INSERT INTO spellings VALUES (1, 1, 'album:jazz0');
INSERT INTO spellings VALUES (2, 1, 'album:jazz1');
INSERT INTO spellings VALUES (3, 1, 'album:jazz2');
INSERT INTO spellings VALUES (4, 1, 'album:metal0');
INSERT INTO spellings VALUES (5, 1, 'album:metal1');
INSERT INTO spellings VALUES (6, 1, 'album:metal2');
INSERT INTO spellings VALUES (7, 1, 'album:old key');
INSERT INTO spellings VALUES (9, 1, 'recording:name:Björk|Jóga');
INSERT INTO spellings VALUES (8, 1, 'person:name:Björk');
INSERT INTO spellings VALUES (10, 1, 'recording:partita');
INSERT INTO spellings VALUES (11, 1, 'album:name:The Night Trio|Blue Hours');
INSERT INTO spellings VALUES (12, 1, 'person:name:The Night Trio');
INSERT INTO spellings VALUES (10, 2, 'recording:partita');
INSERT INTO spellings VALUES (17, 2, 'composition:partita');
INSERT INTO spellings VALUES (18, 2, 'concert:spring');
INSERT INTO spellings VALUES (19, 2, 'person:name:Bach');
INSERT INTO spellings VALUES (16, 2, 'composition:partita');
INSERT INTO spellings VALUES (22, 1, 'person:listener:0000000000000003');
INSERT INTO spellings VALUES (5, 2, 'album:metal1');
INSERT INTO votes VALUES ('0000000000000004', 1, 'helpful');
INSERT INTO votes VALUES ('0000000000000004', 2, 'report');
SELECT pg_catalog.setval('apps_id_seq', 2, true);
SELECT pg_catalog.setval('items_id_seq', 22, true);
SELECT pg_catalog.setval('profiles_id_seq', 9, true);
ALTER TABLE ONLY apps
    ADD CONSTRAINT apps_name_key UNIQUE (name);
ALTER TABLE ONLY apps
    ADD CONSTRAINT apps_pkey PRIMARY KEY (id);
ALTER TABLE ONLY batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY evidence
    ADD CONSTRAINT evidence_pkey PRIMARY KEY (profile, item, kind, purpose, moment);
ALTER TABLE ONLY items
    ADD CONSTRAINT items_normal_key UNIQUE (normal);
ALTER TABLE ONLY items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
ALTER TABLE ONLY links
    ADD CONSTRAINT links_pkey PRIMARY KEY (item, app, role, "position");
ALTER TABLE ONLY listings
    ADD CONSTRAINT listings_pkey PRIMARY KEY (item, app);
ALTER TABLE ONLY profiles
    ADD CONSTRAINT profiles_person_app_key UNIQUE (person, app);
ALTER TABLE ONLY profiles
    ADD CONSTRAINT profiles_pkey PRIMARY KEY (id);
ALTER TABLE ONLY questions
    ADD CONSTRAINT questions_pkey PRIMARY KEY (profile, item);
ALTER TABLE ONLY reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY reviews
    ADD CONSTRAINT reviews_profile_item_key UNIQUE (profile, item);
ALTER TABLE ONLY shares
    ADD CONSTRAINT shares_pkey PRIMARY KEY (profile, app);
ALTER TABLE ONLY spellings
    ADD CONSTRAINT spellings_pkey PRIMARY KEY (item, app);
ALTER TABLE ONLY votes
    ADD CONSTRAINT votes_pkey PRIMARY KEY (review, profile);
CREATE INDEX batches_expiry ON batches USING btree (expires);
CREATE INDEX credentials_profile ON credentials USING btree (profile);
CREATE INDEX items_same_as ON items USING btree (same_as) WHERE (same_as IS NOT NULL);
CREATE UNIQUE INDEX profiles_handle ON profiles USING btree (handle) WHERE (handle IS NOT NULL);
CREATE INDEX profiles_persona ON profiles USING btree (persona) WHERE (persona IS NOT NULL);
CREATE INDEX reviews_item ON reviews USING btree (item) WHERE (public = 1);
CREATE INDEX votes_profile ON votes USING btree (profile);
ALTER TABLE ONLY credentials
    ADD CONSTRAINT credentials_app_fkey FOREIGN KEY (app) REFERENCES apps(id);
ALTER TABLE ONLY credentials
    ADD CONSTRAINT credentials_profile_fkey FOREIGN KEY (profile) REFERENCES profiles(id) ON DELETE CASCADE;
ALTER TABLE ONLY links
    ADD CONSTRAINT links_app_fkey FOREIGN KEY (app) REFERENCES apps(id);
ALTER TABLE ONLY listings
    ADD CONSTRAINT listings_app_fkey FOREIGN KEY (app) REFERENCES apps(id);
ALTER TABLE ONLY profiles
    ADD CONSTRAINT profiles_app_fkey FOREIGN KEY (app) REFERENCES apps(id);
ALTER TABLE ONLY questions
    ADD CONSTRAINT questions_profile_fkey FOREIGN KEY (profile) REFERENCES profiles(id) ON DELETE CASCADE;
ALTER TABLE ONLY reviews
    ADD CONSTRAINT reviews_profile_fkey FOREIGN KEY (profile) REFERENCES profiles(id) ON DELETE CASCADE;
ALTER TABLE ONLY shares
    ADD CONSTRAINT shares_app_fkey FOREIGN KEY (app) REFERENCES apps(id);
ALTER TABLE ONLY shares
    ADD CONSTRAINT shares_profile_fkey FOREIGN KEY (profile) REFERENCES profiles(id) ON DELETE CASCADE;
ALTER TABLE ONLY votes
    ADD CONSTRAINT votes_profile_fkey FOREIGN KEY (profile) REFERENCES profiles(id) ON DELETE CASCADE;
ALTER TABLE ONLY votes
    ADD CONSTRAINT votes_review_fkey FOREIGN KEY (review) REFERENCES reviews(id) ON DELETE CASCADE;
