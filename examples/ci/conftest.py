"""Makes each test one trace, whose task.id matches the test's entry in the JUnit report."""

import pytest
from opentelemetry import trace


@pytest.fixture(autouse=True)
def task_span(request):
    with trace.get_tracer("tasks").start_as_current_span("task", attributes={"task.id": request.node.nodeid}):
        yield
