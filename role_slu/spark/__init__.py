"""`predict` for a Spark DataFrame. It needs the `spark` extra, and role-slu on every executor."""

try:
    import pyspark  # noqa: F401
except ImportError as error:
    raise ImportError(
        'Predicting on Spark needs Java 17 or later, and PySpark: pip install "role-slu[spark]"'
    ) from error

from role_slu.spark.driver import predict

__all__ = ["predict"]
