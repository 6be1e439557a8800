"""Routes of conversions."""

from fastapi import APIRouter

routers: list[APIRouter] = []
