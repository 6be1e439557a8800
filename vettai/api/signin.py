"""Routes of signin."""

from fastapi import APIRouter

routers: list[APIRouter] = []
