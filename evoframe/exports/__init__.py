"""Networks in forms that run without evoframe. `Network` imports these modules when it is first exported."""
