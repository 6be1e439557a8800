"""Routes of books."""

from fastapi import APIRouter

routers: list[APIRouter] = []
