"""Routes of operations."""

from fastapi import APIRouter

routers: list[APIRouter] = []
