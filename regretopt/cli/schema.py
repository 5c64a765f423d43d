"""regretopt schema"""

import json


def schema() -> None:
    """Print the JSON Schema of instance files, for editors."""
    from regretopt.io.instances.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
