"""Routes of metrics."""

from fastapi import APIRouter

routers: list[APIRouter] = []
