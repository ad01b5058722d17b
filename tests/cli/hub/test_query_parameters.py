"""A query parameter that a route does not know is refused, and not ignored."""


def test_a_misspelt_filter_is_refused_with_the_right_names(ann):
    response = ann.get("/inbox", params={"stat": "read"})
    assert response.status_code == 400
    assert "'stat' here. This route takes limit, since, state." in response.json()["error"]["message"]


def test_a_key_in_the_query_sends_nothing(ann, bob):
    assert ann.refusal("POST", "/outbox", {"to": bob.name, "body": "Hi"}, key="once") == (
        400,
        "invalid_input",
    )
    assert bob.ok("GET", "/inbox")["total"] == 0


def test_the_token_is_checked_first(ann):
    assert ann.get("/inbox?stat=read", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_the_schema_tells_the_logs_time_from_a_listings_cursor(hub):
    paths = hub.client().ok("GET", "/schema/openapi.json")["paths"]

    def meaning_of_since(path):
        return str(next(each for each in paths[path]["get"]["parameters"] if each["name"] == "since"))

    assert "cursor" in meaning_of_since("/agents/{name}/inbox")
    assert "2h" in meaning_of_since("/observe/log")
